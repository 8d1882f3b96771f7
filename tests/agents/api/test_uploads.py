"""What one person may store, and deleting it again."""

import base64
import errno
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.utils import timezone

from agents import engine
from agents.errors import Invalid
from agents.models import Attachment, Run
from agents.services.runs import starting
from tests.agents.api.conftest import error_of, grant, with_key

pytestmark = pytest.mark.postgres
KB = 1024


@pytest.fixture(autouse=True)
def stored(settings, tmp_path):
    """Gives the number of files on the disk."""
    settings.MEDIA_ROOT = tmp_path
    quotas = {"MAX_UNSENT_UPLOAD_BYTES": 300 * KB, "MAX_UPLOAD_BYTES_PER_DAY": 500 * KB}
    settings.STEWARD = {**settings.STEWARD, **quotas}
    return lambda: sum(path.is_file() for path in tmp_path.rglob("*"))


def text_file(size=50 * KB):
    """It counts twice, since its text is stored too."""
    return SimpleUploadedFile("a.txt", b"a" * size)


def upload(api, size=50 * KB):
    return api.call("POST", "uploads/", form={"file": text_file(size)})


def test_unsent_files_have_a_quota_that_deleting_or_sending_frees(
    api, teammate, stored, django_capture_on_commit_callbacks
):
    first, second, _ = (upload(api).json()["id"] for _ in range(3))
    refused = upload(api)
    assert error_of(refused) == (413, "upload_quota_exceeded")
    assert "300.0\xa0KB" in refused.json()["error"]["message"]
    with django_capture_on_commit_callbacks(execute=True):
        assert api.call("DELETE", f"uploads/{first}/").status_code == 204
    assert (stored(), api.call("DELETE", f"uploads/{first}/").status_code) == (2, 404)
    api.start(attachments=[second])
    assert [upload(api).status_code for _ in range(3)] == [201, 201, 413]
    assert upload(with_key(teammate)).status_code == 201


def test_tiny_files_are_limited_in_number(api):
    assert [upload(api, 1).status_code for _ in range(7)] == [201] * 6 + [413]


def test_sending_files_is_no_way_round_the_quota_and_the_next_day_is_free(api):
    for _ in range(5):
        api.start(attachments=[upload(api).json()["id"]])
    assert "24 hours" in upload(api).json()["error"]["message"]
    Attachment.objects.update(created_at=timezone.now() - timedelta(hours=25))
    assert (upload(api).status_code, Attachment.objects.count()) == (201, 6)


def test_abandoned_uploads_go_only_when_their_room_is_needed(api):
    oldest, old = (upload(api).json()["id"] for _ in range(2))
    for key, days in (oldest, 3), (old, 2):
        Attachment.objects.filter(pk=key).update(created_at=timezone.now() - timedelta(days=days))
    assert (upload(api).status_code, Attachment.objects.count()) == (201, 3)
    assert (upload(api, 140 * KB).status_code, Attachment.objects.count()) == (413, 3)
    assert upload(api).status_code == 201
    assert [api.call("GET", f"uploads/{key}/").status_code for key in (oldest, old)] == [404, 200]


def test_a_sent_file_is_not_deleted_by_its_owner_or_by_a_reader_of_the_log(api, staff):
    key = upload(api).json()["id"]
    api.start(attachments=[key])
    assert error_of(api.call("DELETE", f"uploads/{key}/")) == (409, "file_already_sent")
    reader = with_key(grant(staff, "view_run"), "all")
    assert error_of(reader.call("DELETE", f"uploads/{key}/")) == (403, "forbidden")
    assert api.call("GET", f"uploads/{key}/").status_code == 200


def test_a_file_that_is_deleted_while_its_message_arrives_refuses_the_message(api, monkeypatch):
    key, store = upload(api).json()["id"], starting._store
    monkeypatch.setattr(starting, "_store", lambda *given: (Attachment.objects.all().delete(), store(*given)))
    reply = api.call("POST", "runs/", {"agent": "helper", "attachments": [key]})
    assert (*error_of(reply), Run.objects.count()) == (404, "file_not_found", 0)


def test_a_refused_message_leaves_none_of_its_files(api, stored):
    kept, busy = upload(api).json()["id"], api.start()["conversation"]
    form = {"agent": "helper", "conversation": busy, "attachments": [kept, text_file()]}
    assert api.call("POST", "runs/", form=form).status_code == 409
    form = {"agent": "helper", "attachments": [text_file(), SimpleUploadedFile("b.pdf", b"no PDF")]}
    assert api.call("POST", "runs/", form=form).status_code == 400

    def saying(name):
        data = f"data:text/plain;base64,{base64.b64encode(b'text').decode()}"
        return {"role": "user", "content": [{"type": "file", "file": {"filename": name, "file_data": data}}]}

    question = {"role": "user", "content": saying("b.txt")["content"] + saying("c.pdf")["content"]}
    reply = api.call(
        "POST", "/openai/v1/chat/completions", {"model": "helper", "messages": [saying("a.txt"), question]}
    )
    assert "c.pdf" in reply.json()["error"]["message"]
    assert (stored(), Attachment.objects.count()) == (1, 1)


def test_a_disk_that_fills_during_the_write_leaves_neither_file_nor_row(api, stored, monkeypatch):
    def write_half(storage, name, content):
        path = Path(storage.path(name))
        path.parent.mkdir(parents=True)
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(FileSystemStorage, "_save", write_half)
    assert error_of(upload(api)) == (507, "disk_full")
    assert (stored(), Attachment.objects.count()) == (0, 0)


def test_uploads_stop_before_the_disk_is_full_and_health_tells_when_it_is(api, stored, monkeypatch):
    usage = shutil.disk_usage("/")._replace(total=10**12, free=500 * KB * KB + 10 * KB)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert (*error_of(upload(api)), stored()) == (507, "disk_full", 0)
    assert api.call("GET", "/healthz").status_code == 200
    usage = usage._replace(free=KB)
    reply = api.call("GET", "/healthz")
    assert reply.status_code == 503
    assert reply.json() == {"status": "unavailable", "database": True, "worker": False, "disk": False}


@pytest.mark.django_db(transaction=True)
def test_uploads_side_by_side_do_not_pass_the_quota(owner, stored):
    together = threading.Barrier(8)

    def attempt(_):
        together.wait()
        try:
            return len(engine.gather_files(owner, [text_file()]))
        except Invalid:
            return 0
        finally:
            connections.close_all()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(attempt, range(8))) == stored() == 3
