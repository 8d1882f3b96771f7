"""The draft that an agent's form began from. It tells the form's changes from a colleague's."""

from typing import Any

from django.core import signing

from agents.models import Agent, Draft
from tools.plumbing import jsontext


def write(agent: Agent, changes: dict[str, Any]) -> str:
    """For the hidden field `origin`."""
    return signing.dumps(jsontext.dumps(changes), salt=_salt(agent), compress=True)


def read(agent: Agent, data: Any, draft: Draft | None) -> dict[str, Any]:
    """That draft's changes, which are none if the form began from the live agent."""
    try:
        return dict(jsontext.loads(signing.loads(data.get("origin", ""), salt=_salt(agent))))
    except signing.BadSignature:
        return draft.changes if draft and data.get("stamp") == draft.stamp else {}


def _salt(agent: Agent) -> str:
    return f"steward.draft_origin.{agent.pk}"
