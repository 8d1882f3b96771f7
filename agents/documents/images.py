"""Makes of a picture one that every provider takes: upright, still, of a usual format and not too large."""

import io

import pi_heif
from PIL import ExifTags, Image, ImageOps

from agents.documents.errors import UnreadableFile
from agents.documents.limits import Limits

pi_heif.register_heif_opener()
# Phones take 200 megapixels, which Pillow would refuse. The reader's limit on memory guards instead.
Image.MAX_IMAGE_PIXELS = None

_TAKEN = {"PNG", "JPEG", "GIF", "WEBP"}
_PHOTOS = {"JPEG", "MPO", "HEIF", "AVIF"}


def prepare(data: bytes, limits: Limits) -> tuple[str, bytes]:
    """The media type, and the new content if the picture will not do as it is."""
    source = Image.open(io.BytesIO(data), formats=[*_TAKEN, "AVIF", "HEIF", "TIFF", "BMP"])
    kind, frames, side = source.format, getattr(source, "n_frames", 1), limits.max_image_side
    if kind == "TIFF" and frames > 1:
        raise UnreadableFile("unsupported_file", f"has {frames} pages. Send each as an image of its own.")
    scale = min(side / max(source.size), 1)
    # A JPEG can be decoded at a fraction of its size, in a fraction of the memory.
    source.draft(None, (max(round(source.width * scale), 1), max(round(source.height * scale), 1)))
    source.load()
    is_upright = source.getexif().get(ExifTags.Base.Orientation, 1) == 1
    is_usual = kind in _TAKEN and frames == 1 and source.mode not in ("CMYK", "I;16")
    if is_usual and is_upright and scale == 1 and len(data) <= limits.max_image_bytes:
        return f"image/{kind}".lower(), b""

    image = _in_plain_colours(source)
    image.thumbnail((side, side))
    image = ImageOps.exif_transpose(image)
    # Screenshots and drawings stay sharp as PNG.
    if kind not in _PHOTOS and len(content := _saved(image, "PNG")) <= limits.max_image_bytes:
        return "image/png", content
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    while len(content := _saved(image, "JPEG")) > limits.max_image_bytes and max(image.size) > 100:
        image.thumbnail((max(image.size) * 0.8,) * 2)
    return "image/jpeg", content


def _in_plain_colours(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # converting would clip all but the darkest greys to white
        image = image.convert("I").point(lambda grey: grey / 256).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
        image.info.pop("icc_profile", None)
    return image


def _saved(image: Image.Image, kind: str) -> bytes:
    content = io.BytesIO()
    image.save(content, kind, quality=85, icc_profile=image.info.get("icc_profile"))
    return content.getvalue()
