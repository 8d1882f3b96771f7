"""Everything that happens in a conversation. It is read off the rows, so it can be resumed on any server."""

import re
import time
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from agents import engine
from agents.errors import Forbidden
from agents.models import Conversation, Message, Run
from agents.services.access import Actor
from agents.services.access.keys import authenticate_again
from agents.services.conversations.messages import describe_messages
from agents.services.conversations.own import own_conversations, told_messages
from agents.services.conversations.state import mark_seen, states_of
from agents.services.runs import events as of_runs
from agents.services.runs.events import Event
from tools.plumbing.connections import is_outage, release_connections
from tools.plumbing.turns import turn

BATCH = 200


def follow(actor: Actor, conversation: Conversation, last_id: str = "") -> Iterator[Event | None]:
    """None comes every few seconds while there is no news. Raises `Forbidden` once access has ended."""
    return _Follower(actor, conversation.pk, last_id).events()


class _Follower:
    def __init__(self, actor: Actor, key: Any, last_id: str) -> None:
        self.actor, self.key = actor, key
        # What the listener has: the messages up to this id, and so much of this run.
        found = re.fullmatch(r"(\d{1,18}):([0-9a-f-]*):([\w-]*)", last_id)
        message, self.run, self.run_event = found.groups() if found else ("0", "", "")
        self.message = int(message)
        self.state: dict[str, Any] = {}
        self.live: Iterator[Event | None] | None = None
        self.look_at = 0.0

    def events(self) -> Iterator[Event | None]:
        channel = engine.channel(self.key)
        pieces, mark = channel.read(None, 0)
        while True:
            if pieces or time.monotonic() >= self.look_at:
                yield from self._look()
            yield from self._of_run()
            yield None
            pieces, mark = channel.read(mark, 0 if self.live else engine.stretched(of_runs.READ_SECONDS))

    def _event(self, kind: str, data: dict[str, Any]) -> Event:
        return Event(f"{self.message}:{self.run}:{self.run_event}", kind, data)

    def _of_run(self) -> Iterator[Event]:
        """Up to its next pause."""
        for event in self.live or ():
            if event is None:
                return
            self.run_event = event.id
            yield self._event(event.type, event.data | {"run": self.run})
        if self.live:
            self.live, self.look_at = None, 0

    def _look(self) -> Iterator[Event]:
        try:
            state, run, rows, described = self._read()
        except Exception as error:
            if not is_outage(error):
                raise
            return
        if self.live and state["active_run"] != self.run:
            yield from self._of_run()  # its end comes before its messages
        for row, data in zip(rows, described, strict=True):
            self.message = row.pk
            kind = {"event": "handover", "outcome": "outcome"}.get(row.kind)
            yield (
                self._event(kind, row.display | {"run": data["run"]})
                if kind
                else self._event("message", data)
            )
        if len(rows) == BATCH:
            return
        self.look_at = time.monotonic() + engine.stretched(of_runs.POLL_SECONDS)
        if (active := state["active_run"] or "") != self.run:
            self.run, self.run_event, self.live = active, "", None
        if run and not self.live:
            self.live = of_runs.follow(self.actor, run, self.run_event)
        if state != self.state:
            self.state = state
            yield self._event("state", state)

    def _read(self) -> tuple[dict[str, Any], Run | None, list[Message], list[dict[str, Any]]]:
        turn.get().come_back()
        try:
            actor = authenticate_again(self.actor)
            if not (actor and (conversation := own_conversations(actor).filter(pk=self.key).first())):
                raise Forbidden("forbidden", _("Your access to this conversation has ended."))
            mark_seen(self.key)
            [state] = states_of([conversation])
            run = Run.objects.filter(pk=state["active_run"]).select_related("config").first()
            rows = list(told_messages(conversation).filter(pk__gt=self.message).order_by("offset")[:BATCH])
            return state, run, rows, describe_messages(actor, rows) if rows else []
        finally:
            release_connections()
