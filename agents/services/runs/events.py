"""A run's events. They are read off the journal, so they can be resumed from any id, on any server."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from agents import engine
from agents.conf import conf
from agents.engine import CHANGED, INTERRUPTED, STEPPED, Texts
from agents.errors import Forbidden, NotFound
from agents.models import Approval, Run, Step
from agents.services.access import Actor
from agents.services.access.keys import authenticate_again
from agents.services.runs.control import get_run
from agents.services.runs.describing import describe_run
from agents.services.runs.timeline import Item, timeline
from tools.plumbing import sql
from tools.plumbing.connections import is_outage, release_connections
from tools.plumbing.turns import turn

END = "end"  # the id of `done`
READ_SECONDS = 1
POLL_SECONDS = 5  # while the channel is delivering, the journal is looked at only this often
ACCESS_SECONDS = 30  # a run may wait for days, and its listener's rights may not last that long


class Event(NamedTuple):
    id: str
    type: str
    data: dict[str, Any]


def follow(actor: Actor, run: Run, last_id: str = "") -> Iterator[Event | None]:
    """The events after `last_id`, up to `done`. None comes every few seconds while there is no news.

    `run` must be one that the actor may see. Raises `Forbidden` once they may see less of it.
    No database connection is held between events.
    """
    if last_id != END:
        yield from _Follower(actor, run, last_id).events()


class _Follower:
    def __init__(self, actor: Actor, run: Run, last_id: str) -> None:
        self.actor, self.run = actor, run
        self.channel, self.texts = engine.channel(run.pk), Texts()
        self.steps: list[Step] = []
        self.approvals: list[Approval] = []
        self.items: list[Item | Step] | None = None
        # What the listener has: so many items, so much of the next one's text, and this status.
        found = re.fullmatch(r"(\d{1,9})-(\d{1,9})-(\d{1,9})-([a-z]*)", last_id or "0-0-0-")
        done, text, reasoning, self.status = found.groups() if found else ("0", "0", "0", "")
        self.done, self.sent = int(done), {"reasoning": int(reasoning), "text": int(text)}
        self.lost = not found
        self.look_at = 0.0
        self.checked_at = time.monotonic()

    def events(self) -> Iterator[Event | None]:
        pieces, mark = self.channel.read(None, 0)
        while True:
            self.texts.add(pieces)
            whole = CHANGED in pieces or time.monotonic() >= self.look_at
            if whole:
                told = (mark or conf.REDIS_URL) and not self.run.root_id  # a child's news goes to its root
                self.look_at = time.monotonic() + (engine.stretched(POLL_SECONDS) if told else 0)
            if (whole or STEPPED in pieces) and not self._look(whole):
                return
            news = list(self._news())
            yield from news
            if not news:
                yield None
            if self.items is not None and self.run.finished:
                yield Event(END, "done", describe_run(self.actor, self.run))
                return
            pieces, mark = self.channel.read(mark, engine.stretched(READ_SECONDS))

    def _look(self, at_run: bool) -> bool:
        """Catch up with the journal, or with only its steps. False if the run is gone."""
        turn.get().come_back()
        try:
            run = sql.first(Run, pk=self.run.pk) if at_run or self.items is None else self.run
            if run is None:
                return False
            run.config = self.run.config
            self._check_access(run)
            if self.items is None or not at_run or run.root_id or run.revision != self.run.revision:
                known = next((i for i, step in enumerate(self.steps) if not step.finished), len(self.steps))
                after = self.steps[known - 1].position if known else -1
                fresh = sql.select(Step, run=run.pk, position__gt=after, order="position")
                if not at_run and not all(step.input for step in fresh):  # purged, so the run has ended
                    return self._look(True)
                self._fill_in_purged(run, fresh)
                if any(step.behaviour.is_call for step in fresh) and sql.values(
                    Approval, ("id",), run=run.pk
                ):
                    self.approvals = list(run.all_approvals.select_related("step").order_by("created_at"))
                self.steps[known:] = fresh
                self.items = timeline(self.actor, run, self.steps, self.approvals)
            self.run = run
        except Exception as error:
            if not is_outage(error):
                raise
            self.look_at = 0.0  # the next look catches up
        finally:
            release_connections()
        return True

    def _check_access(self, run: Run) -> None:
        if time.monotonic() < self.checked_at + ACCESS_SECONDS:
            return
        now = authenticate_again(self.actor)
        with suppress(NotFound):
            if now and (now.sees_details(get_run(now, run)) or not self.actor.sees_details(run)):
                self.checked_at = time.monotonic()
                return
        raise Forbidden("forbidden", _("Your access to this run has changed."))

    def _fill_in_purged(self, run: Run, fresh: list[Step]) -> None:
        """The log may be emptied the moment that a run ends. What was heard so far stands in for it."""
        purged = [step for step in fresh if not step.input]
        if purged and self.items is None and (self.done or any(self.sent.values())):
            self.lost = True  # the listener's id counts events that can no longer be told
        seen = {step.position: step.input for step in self.steps}
        for step in purged:
            text, reasoning = (self.texts[step.position, kind] for kind in ("text", "reasoning"))
            step.input = seen.get(step.position) or {"show": bool(text or reasoning)}
            if step.behaviour.is_model_call:
                if step is fresh[-1] and run.answer.startswith(text):
                    text = run.answer
                step.output = {"message": {"content": text, "reasoning": reasoning}}

    def _event(self, kind: str, data: dict[str, Any]) -> Event:
        return Event(f"{self.done}-{self.sent['text']}-{self.sent['reasoning']}-{self.status}", kind, data)

    def _advance(self, to: int) -> None:
        self.done, self.sent = to, dict.fromkeys(self.sent, 0)

    def _news(self) -> Iterator[Event]:
        if self.items is None:
            return
        if self.lost or self.done > len(self.items):
            self.lost = False
            self._advance(0)
            yield self._event("reset", {})
        if self.run.status in ("queued", "running"):
            yield from self._status()
        while self.done < len(self.items):
            item = self.items[self.done]
            if isinstance(item, Item):
                self._advance(self.done + 1)
                yield self._event(*item)
                continue
            yield from self._text(item)
            if not item.finished:
                break
            dropped = item.status == "failed" and (any(self.sent.values()) or item.error_code == INTERRUPTED)
            self._advance(self.done + 1)
            if dropped:
                yield self._event("reset", {})
        yield from self._status()

    def _status(self) -> Iterator[Event]:
        # A delayed run is taken up now and then only to be parked again, which is no news.
        delay = self.run.delayed_by
        state = delay["code"].replace("_", "") if delay else self.run.status
        if self.status != state:
            self.status = state
            parked = "waiting" if self.run.waits_for_time else "queued"
            yield self._event("status", {"status": parked, "delay": delay} if delay else {"status": state})

    def _text(self, step: Step) -> Iterator[Event]:
        stored = step.output.get("message", {})
        if step.output.get("restated") and self.sent["text"]:
            self._advance(self.done)
            yield self._event("reset", {})
        for kind, field in (("reasoning", "reasoning"), ("text", "content")):
            whole = stored.get(field, "") if step.finished else self.texts[step.position, kind]
            if new := whole[self.sent[kind] :]:
                self.sent[kind] = len(whole)
                yield self._event(kind, {"text": new})
