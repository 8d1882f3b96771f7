"""A file is uploaded to a real site, and the model's server shows what arrived."""

import base64
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from tests.agents.api.conftest import site_variables
from tests.agents.documents import heavy
from tests.agents.documents.cases import CASES
from tests.agents.documents.files import pdf, picture, saved
from tests.agents.documents.test_images import is_upright, photo_on_its_side
from tests.support.site import Site

pytestmark = pytest.mark.slow


def upload(client, name, data):
    return client.post("/api/v1/uploads/", files={"file": (name, data)})


def refusal(reply):
    return reply.status_code, *reply.json()["error"].values()


@pytest.fixture(scope="module")
def http(site):
    return site.client(site.secret)


@pytest.fixture
def received(http, model_server):
    def send(name, data):
        model_server.script("Read.")
        reply = upload(http, name, data)
        assert reply.status_code == 201, reply.text
        body = {"agent": "assistant", "message": "See", "attachments": [reply.json()["id"]], "wait": 60}
        assert http.post("/api/v1/runs/", json=body).json()["answer"] == "Read."
        return reply.json(), model_server.requests[-1]["messages"][-1]["content"]

    return send


@pytest.mark.parametrize("case", CASES)
def test_the_model_gets_what_the_file_means(received, case):
    name, data, expected = CASES[case]()
    assert received(name, data)[1].endswith(f'<attachment name="{name}">\n{expected}\n</attachment>')


def image_in(content):
    header, _, encoded = content[-1]["image_url"]["url"].partition(",")
    return header, base64.b64decode(encoded)


@pytest.mark.parametrize(("kind", "size"), [("heic", (2400, 1800)), ("jpeg", (8064, 6048))])
def test_a_phone_photo_arrives_as_an_upright_jpeg_that_providers_take(http, received, kind, size):
    file, content = received(f"IMG_1.{kind}", photo_on_its_side(kind, size))
    header, data = image_in(content)
    image = Image.open(io.BytesIO(data))
    assert (header, image.format, image.size) == ("data:image/jpeg;base64", "JPEG", (1500, 2000))
    assert is_upright(image)
    assert (file["name"], file["size"]) == ("IMG_1.jpg" if kind == "heic" else "IMG_1.jpeg", len(data))
    assert http.get(f"/api/v1/uploads/{file['id']}/").content == data


def test_a_heavy_picture_arrives_lighter(received):
    assert len(image_in(received("a.png", picture((1900, 1900), "png"))[1])[1]) <= 2_000_000


def test_a_workbook_with_too_many_values_is_refused(http):
    status, code, message = refusal(upload(http, "a.xlsx", heavy.large_workbook(130_000)))
    assert (status, code, "5,000,000 characters" in message) == (400, "file_too_large", True)


def limited(model_server, settings, **options):
    env = site_variables(model_server) | {"STEWARD_SETTINGS": json.dumps(settings)}
    return Site(env=env | {"STEWARD_DATABASE_CONNECTIONS": "2"}, **options)


@pytest.mark.parametrize(
    ("settings", "name", "build", "words"),
    [
        ({"MAX_FILE_MEMORY_BYTES": 200_000_000}, "a.docx", heavy.empty_paragraphs, "200 MB of memory"),
        ({"MAX_FILE_SECONDS": 3}, "a.pdf", lambda: heavy.long_pdf(1300), "3 seconds"),
    ],
)
def test_a_file_past_a_limit_is_refused_by_its_name_and_the_next_is_read(
    model_server, settings, name, build, words
):
    with limited(model_server, settings) as site:
        client = site.client(site.key("someone"))
        status, code, message = refusal(upload(client, name, build()))
        assert (status, code) == (400, "file_too_large")
        assert f"“{name}”" in message
        assert words in message
        assert upload(client, "b.html", b"<p>Hello").status_code == 201


@pytest.mark.needs_postgres
def test_one_persons_files_take_neither_the_connections_nor_all_the_readers(model_server, postgres_server):
    settings = {"MAX_WAITING_FILES": 4, "MAX_FILE_SECONDS": 15}
    with limited(model_server, settings, postgres=postgres_server) as site, ThreadPoolExecutor(5) as pool:
        greedy, other = site.client(site.key("greedy")), site.client(site.key("other"))
        data = heavy.long_pdf(1300)
        jobs = [pool.submit(upload, greedy, "a.pdf", data) for _ in range(5)]
        while not (done := [job for job in jobs if job.done()]):
            time.sleep(0.02)
        # Two are being read and two wait, on a site with two connections.
        status, code, message = refusal(done[0].result())
        assert (status, code, done[0].result().headers["Retry-After"]) == (429, "readers_busy", "5")
        assert "2 of your files are waiting" in message
        assert upload(other, "b.pdf", saved(pdf("Hello"))).status_code == 201
        assert sum(job.done() for job in jobs) == 1
