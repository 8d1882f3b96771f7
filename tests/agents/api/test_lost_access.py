"""A stream can stay open for days while its run waits, so it must not outlast its reader's rights."""

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from agents.models import ApiKey
from agents.services.runs import events
from agents.testing import call
from tests.agents.api.conftest import grant, logged_in, with_key

pytestmark = pytest.mark.postgres

EVENTS, CHANGES = "runs/{id}/events/", "/chat/runs/{id}/changes/"


@pytest.fixture(autouse=True)
def _at_every_look(monkeypatch):
    monkeypatch.setattr(events, "ACCESS_SECONDS", 0)


def hears_the_answer(change, reader, api, model, path=EVENTS):
    """Through a stream that was opened while the run waited for a confirmation, before `change`."""
    model.script(call("unlock_door", door="front", pin="1234"), "Open now.")
    run = api.ask()
    stream = iter(reader.call("GET", path.format(**run)).streaming_content)
    assert any(b"waiting" in chunk for chunk in stream)
    assert api.call("POST", f"approvals/{run['approvals'][0]['id']}/approve/", {}).status_code == 200
    assert api.finish(run)["answer"] == "Open now."
    change()
    return b"Open now." in b"".join(stream)


@pytest.mark.parametrize(
    "change",
    [
        lambda: ApiKey.objects.update(revoked_at=timezone.now()),
        lambda: ApiKey.objects.update(expires_at=timezone.now()),
        lambda: ApiKey.objects.all().delete(),
        lambda: User.objects.update(is_active=False),
    ],
    ids=["revoked", "expired", "deleted", "inactive"],
)
def test_a_stream_ends_with_its_key(api, model, change):
    assert not hears_the_answer(change, api, api, model)


@pytest.mark.parametrize("path", [EVENTS, CHANGES])
@pytest.mark.parametrize("lost", ["is_active", "is_staff"])
def test_a_stream_ends_with_its_user_or_their_right_to_details(api, model, owner, path, lost):
    User.objects.update(is_staff=True)
    assert not hears_the_answer(
        lambda: User.objects.update(**{lost: False}), logged_in(owner), api, model, path
    )


def test_a_stream_of_someone_elses_run_ends_with_the_right_to_the_log(api, model, outsider):
    reader = with_key(grant(outsider, "view_run"), "logs")
    assert not hears_the_answer(outsider.user_permissions.clear, reader, api, model)


@pytest.mark.parametrize("path", [EVENTS, CHANGES])
def test_a_stream_goes_on_for_a_reader_who_has_lost_nothing(api, model, owner, path):
    assert hears_the_answer(lambda: User.objects.update(is_staff=True), logged_in(owner), api, model, path)
