import io

import pytest
from PIL import ExifTags, Image

from agents.documents import read
from tests.agents.documents.files import image_bytes, picture, refusal


def converted(data, **limits):
    document = read("a", data, **limits)
    image = Image.open(io.BytesIO(document.converted))
    assert document.media_type == image.get_format_mimetype()
    return image


def photo_on_its_side(kind, size):
    """As a phone stores a portrait: the red half is on the left, and belongs at the top."""
    image = Image.new("RGB", size, "blue")
    image.paste("red", (0, 0, size[0] // 2, size[1]))
    exif = image.getexif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, "Phone"
    return image_bytes(image, kind, exif=exif.tobytes())


def is_upright(image):
    top, bottom = (image.getpixel((image.width * 3 // 4, image.height * part // 4)) for part in (1, 3))
    return top[0] > 200 and bottom[2] > 200 and not image.getexif()


@pytest.mark.parametrize("kind", ["jpeg", "heic", "png", "webp", "tiff"])
@pytest.mark.parametrize(("side", "size"), [(2000, (120, 160)), (80, (60, 80))])
def test_a_photo_is_turned_and_scaled(kind, side, size):
    image = converted(photo_on_its_side(kind, (160, 120)), max_image_side=side)
    assert image.size == size
    assert is_upright(image)


@pytest.mark.parametrize(("kind", "result"), [("bmp", "PNG"), ("tiff", "PNG"), ("avif", "JPEG")])
def test_a_format_that_providers_refuse_is_converted(kind, result):
    assert converted(picture((40, 30), kind)).format == result


def test_a_heavy_picture_is_made_lighter():
    assert 0 < len(read("a.png", picture((400, 400), "png"), max_image_bytes=20_000).converted) <= 20_000


def test_what_was_transparent_becomes_white_and_not_black():
    image = Image.open(io.BytesIO(picture((200, 200), "png", "RGBA")))
    image.paste((0, 0, 0, 0), (0, 0, 50, 50))
    assert min(converted(image_bytes(image, "png"), max_image_bytes=50_000).getpixel((10, 10))) > 240


def test_print_colours_and_deep_greys_keep_their_look():
    assert (
        converted(image_bytes(Image.new("CMYK", (8, 8), (0, 0, 0, 0)), "jpeg")).getpixel((1, 1)) == (255,) * 3
    )
    assert converted(image_bytes(Image.new("I;16", (8, 8), 32768), "png")).getpixel((1, 1)) == 128


def test_an_animation_gives_its_first_frame_but_pages_are_not_dropped():
    first, second = Image.new("RGB", (8, 8), "red"), Image.new("RGB", (8, 8), "blue")
    assert converted(image_bytes(first, "gif", save_all=True, append_images=[second])).getpixel((0, 0)) == (
        255,
        0,
        0,
    )
    assert "has 2 pages" in str(
        refusal("fax.tif", image_bytes(first, "tiff", save_all=True, append_images=[second]))
    )
