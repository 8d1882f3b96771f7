"""The sources that an agent's words cite. A feature knows them, and who may read them."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.feature import features
from agents.models import Message, Run
from agents.services.access import Actor

# [1], [1, 2], [^1] and 【1†source】. The chat's citations.js has the same pattern.
_MARK = re.compile(r"[\[【]\^?([0-9]{1,6}(?: ?[,，、] ?[0-9]{1,6}){0,20})(?:†[^\]】\n]{0,50})?[\]】]")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)


def cited_numbers(text: str) -> list[int]:
    marks = _MARK.findall(_CODE.sub("", text))
    return sorted({int(number) for mark in marks for number in re.findall("[0-9]+", mark)})


class Said(NamedTuple):
    text: str
    thread: Any  # the id of its conversation or, outside one, of its root run
    at: datetime

    @classmethod
    def by_run(cls, run: Run) -> "Said":
        root = run.root if run.root_id and run.root and cited_numbers(run.answer_or_data) else run
        return cls(run.answer_or_data, root.conversation_id or root.pk, run.finished_at or timezone.now())

    @classmethod
    def in_message(cls, message: Message) -> "Said":
        text = message.content if message.role == "assistant" else ""
        return cls(text, message.conversation_id, message.created_at)


def citations_in(actor: Actor, said: Sequence[Said]) -> list[list[dict[str, Any]]]:
    """A list for each. It costs no query unless some text has a number in brackets."""
    found = [each.citations(actor, said) for each in features() if each.citations]
    return [[citation for lists in found for citation in lists[index]] for index in range(len(said))]


def source_line(citation: dict[str, Any]) -> str:
    page = _("page %d") % citation["page"] if citation["page"] else ""
    return f"[{citation['number']}] " + ", ".join(filter(None, [citation["title"], page, citation["url"]]))
