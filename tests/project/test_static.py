import httpx2
import pytest
from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from project import asgi, wsgi


def through_wsgi(path):
    with httpx2.Client(transport=httpx2.WSGITransport(wsgi.application)) as client:
        return client.get(f"http://localhost{path}")


@async_to_sync
async def through_asgi(path):
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(asgi.application)) as client:
        return await client.get(f"http://localhost{path}")


@pytest.mark.parametrize("get", [through_wsgi, through_asgi], ids=["wsgi", "asgi"])
def test_static_files_are_served_without_being_collected_and_uploads_are_not(get, transactional_db):
    assert not settings.DEBUG
    assert get("/static/admin/css/base.css").headers["content-type"].startswith("text/css")
    assert "prefers-color-scheme" in get("/static/steward/login.css").text
    name = default_storage.save("private.txt", ContentFile("private"))
    for prefix in ["", "/uploads", "/media", "/static"]:
        assert get(f"{prefix}/{name}").status_code == 404
