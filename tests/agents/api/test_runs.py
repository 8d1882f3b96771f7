from django.core.files.uploadedfile import SimpleUploadedFile

from agents.testing import call
from tests.agents.api.conftest import parse_events


def test_core(api, model):
    assert api.call("GET", "/healthz").json()["database"]
    assert api.read("agents/helper/")["starters"] == ["Hi"]
    file = api.call("POST", "uploads/", form={"file": SimpleUploadedFile("a.txt", b"hello")}).json()
    assert api.call("GET", f"uploads/{file['id']}/").content == b"hello"
    model.script(call("unlock_door", door="a", pin="1"), "Done.")
    run = api.ask(attachments=[file["id"]])
    (approval,) = api.read("approvals/")["results"]
    assert api.call("POST", f"approvals/{approval['id']}/approve/").json()["status"] == "approved"
    assert api.finish(run)["answer"] == "Done."
    assert len(api.read(f"runs/{run['id']}/steps/")["results"]) == 3
    text = b"".join(api.call("GET", f"runs/{run['id']}/events/").streaming_content).decode()
    assert parse_events(text)[-1][1] == "done"
    page = api.read(f"conversations/{run['conversation']}/messages/?limit=3")
    assert len(api.read(page["next"])["results"]) == 1
    assert api.read("conversations/")["results"][0]["active_run"] is None
    assert api.call("POST", f"runs/{run['id']}/feedback/", {"rating": "up"}).json()["feedback"]
    assert api.call("POST", f"runs/{run['id']}/cancel/").status_code == 200
    assert api.read("runs/?status=succeeded")["results"]
