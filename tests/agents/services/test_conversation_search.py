import pytest

from agents.models import Conversation
from agents.services.access import Actor
from agents.services.conversations.own import own_conversations

pytestmark = pytest.mark.postgres

TEXT = "Über die Straße (50%) nach МОСКВА, à côté de C:\\[é]"


@pytest.mark.parametrize("where", ["title", "message"])
def test_search_ignores_case_in_every_script_and_takes_signs_literally(owner, where):
    row = Conversation.objects.create(user=owner, agent="helper", title=TEXT if where == "title" else "")
    if where == "message":
        row.messages.create(role="user", content=TEXT, position=0, offset=0, tokens=1)
    found = ["über DIE", "straße (50%)", "москва", "À CÔTÉ", "c:\\[É]", "NACH"]
    missed = ["üb.r", "ü%", "ü_er", "^ü", "ö|ü", "ü(", "ü\\", "uber"]
    assert [text for text in found + missed if own_conversations(Actor(owner), text)] == found
