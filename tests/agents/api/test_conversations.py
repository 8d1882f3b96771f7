import base64

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.masking import MASK
from agents.models import Agent, Attachment, Message, Run
from agents.testing import call
from tests.agents.api.conftest import error_of, grant, with_key

pytestmark = pytest.mark.postgres

GIF = base64.b64decode("R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=")


def messages_of(api, run, query=""):
    return api.read(f"conversations/{run['conversation']}/messages/{query}")["results"]


def upload(api, name, content):
    return api.call("POST", "uploads/", form={"file": SimpleUploadedFile(name, content, "image/png")})


def unlock(api, model, **fields):
    model.script(call("unlock_door", door="front", pin="1234"), "Open.")
    run = api.ask(**fields)
    api.call("POST", f"approvals/{run['approvals'][0]['id']}/approve/")
    return api.finish(run)


def test_a_conversation_is_begun_renamed_and_deleted_with_its_run(api):
    created = api.call("POST", "conversations/", {"agent": "helper"}).json()
    path = f"conversations/{created['id']}/"
    run = api.start(conversation=created["id"])
    assert (created["active_run"], api.read(path)["active_run"]) == (None, run["id"])
    assert api.call("PATCH", path, {"title": "Plans"}).json()["title"] == "Plans"
    assert error_of(api.call("PATCH", path, {"title": " "}))[0] == 400
    assert api.call("DELETE", path).status_code == 204
    assert api.call("GET", path).status_code == 404
    assert api.read(f"runs/{run['id']}/")["status"] == "cancelled"


def test_conversations_come_newest_first_and_are_searched_in_their_messages(api, model):
    model.script("About 100% of apples.", "Pears.")
    first, second = api.ask("One"), api.ask("Two")

    def found(query):
        return [row["id"] for row in api.read(f"conversations/{query}")["results"]]

    assert found("") == [second["conversation"], first["conversation"]]
    assert found("?search=APPLES") == found("?search=%25") == [first["conversation"]]


def test_messages_are_paged_in_either_direction(api, model):
    model.script("b", "d")
    run = api.ask("a")
    api.ask("c", conversation=run["conversation"])
    assert [message["content"] for message in messages_of(api, run)] == ["a", "b", "c", "d"]
    page = api.read(f"conversations/{run['conversation']}/messages/?order=newest&limit=3")
    rest = api.read(page["next"])
    assert [message["content"] for message in page["results"] + rest["results"]] == ["d", "c", "b", "a"]
    assert rest["next"] is None


def test_replace_drops_a_message_and_all_after_it(api, model):
    model.script("b", "B")
    run = api.ask("a")
    api.ask("A", conversation=run["conversation"], replace=messages_of(api, run)[0]["id"])
    assert [message["content"] for message in messages_of(api, run)] == ["A", "B"]


def test_what_was_written_for_the_model_is_not_shown(api, model):
    model.script("b")
    run = api.ask("a")
    Message.objects.filter(role="user").update(internal=True)
    Message.objects.update(extra={"reasoning": "Hm.", "native": {"x": "signed"}, "origin": "signed"})
    (answer,) = messages_of(api, run)
    assert answer["reasoning"] == "Hm."
    assert "signed" not in str(answer)


def test_a_user_sees_which_tool_ran_but_no_details(api, model):
    _, asking, result, _ = messages_of(api, unlock(api, model))
    assert asking["tool_calls"] == [{"id": result["tool_call_id"], "name": "unlock_door"}]
    assert [result[key] for key in ("tool", "label", "status")] == ["unlock_door", "Unlock door", "succeeded"]
    assert result["content"] == ""


def test_details_are_masked_and_after_a_purge_only_for_staff(api, model, helper, staff):
    helper.show_details = True
    helper.save()
    runs = {client: unlock(client, model) for client in (api, with_key(staff))}

    def arguments():
        return [messages_of(*pair)[1]["tool_calls"][0].get("arguments") for pair in runs.items()]

    assert arguments() == [{"door": "front", "pin": MASK}] * 2
    assert "front is open" in messages_of(api, runs[api])[2]["content"]
    Run.objects.all().delete()
    assert arguments() == [None, {"door": "front", "pin": MASK}]


def test_more_messages_take_no_more_queries(staff, model):
    api, conversation, counts = with_key(staff), None, []
    for _ in range(3):
        file = upload(api, "notes.txt", b"notes").json()
        run = unlock(api, model, conversation=conversation, attachments=[file["id"]])
        conversation = run["conversation"]
        with CaptureQueriesContext(connection) as queries:
            assert messages_of(api, run)[-4]["attachments"] == [file]
        counts.append(len(queries))
    assert len(set(counts)) == 1


@pytest.mark.parametrize(
    ("name", "content", "media_type", "disposition"),
    [
        ("dot.gif", GIF, "image/gif", "inline"),
        ('pägé ".html', b"<html><b>Hello</b></html>", "application/octet-stream", "attachment"),
    ],
)
def test_only_a_real_image_is_shown_in_the_browser(api, name, content, media_type, disposition):
    reply = api.call("GET", f"uploads/{upload(api, name, content).json()['id']}/")
    assert (reply.content, reply["Content-Type"]) == (content, media_type)
    assert reply["Content-Disposition"].startswith(disposition)
    assert reply["X-Content-Type-Options"] == "nosniff"
    assert reply["Content-Security-Policy"].startswith("sandbox")


def test_a_file_that_cannot_be_used_is_refused(api, settings):
    settings.STEWARD = settings.STEWARD | {"MAX_ATTACHMENT_BYTES": 100}
    assert error_of(upload(api, "big.txt", b"a" * 101)) == (400, "file_too_large")
    assert error_of(upload(api, "huge.txt", b"a" * 5_000_000)) == (413, "request_too_large")
    assert error_of(upload(api, "odd.bin", b"\x00\x01\x02"))[0] == 400
    assert api.call("POST", "uploads/", form={"file": "text"}).json()["error"]["message"].startswith("file:")
    assert not Attachment.objects.exists()


def test_a_log_reader_gets_a_file_once_it_went_to_a_run(api, staff):
    reader = with_key(grant(staff, "view_run"), "logs")
    file = upload(api, "notes.txt", b"notes").json()
    assert reader.call("GET", f"uploads/{file['id']}/").status_code == 404
    api.start(attachments=[file["id"]])
    assert reader.call("GET", f"uploads/{file['id']}/").content == b"notes"
    Attachment.objects.get().file.delete(save=False)
    assert error_of(reader.call("GET", f"uploads/{file['id']}/")) == (404, "not_found")


def test_a_key_for_one_agent_gets_no_file_that_went_only_to_another(api, owner):
    Agent.objects.create(name="other", audience="users")
    narrow = with_key(owner, agents=["other"])
    theirs, shared, unsent = (upload(api, "notes.txt", b"notes").json()["id"] for _ in range(3))
    api.start(attachments=[theirs, shared])
    api.start(agent="other", attachments=[shared])
    for key, statuses in [(narrow, [404, 200, 200]), (api, [200, 200, 200])]:
        assert [key.call("GET", f"uploads/{id}/").status_code for id in (theirs, shared, unsent)] == statuses


def test_a_key_for_one_agent_cannot_hand_it_a_file_of_another(api, owner):
    Agent.objects.create(name="other", audience="users")
    narrow = with_key(owner, agents=["other"])
    theirs, own = (upload(key, "notes.txt", b"notes").json()["id"] for key in (api, narrow))
    api.start(attachments=[theirs])
    reply = narrow.call("POST", "runs/", {"agent": "other", "attachments": [theirs]})
    assert error_of(reply) == (404, "not_found")
    for _ in range(2):
        narrow.start(agent="other", attachments=[own])
