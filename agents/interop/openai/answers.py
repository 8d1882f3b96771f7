"""A run as a chat completion, whole or in chunks."""

import logging
import time
from collections.abc import Generator, Iterator
from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _

from agents.api.replies import Refused, explain
from agents.api.streaming import frame
from agents.conf import conf
from agents.errors import StewardError
from agents.interop import approvals
from agents.interop.openai.errors import error_body, failure_of
from agents.interop.openai.narration import Narration
from agents.interop.openai.requests import Completion
from agents.models import Run
from agents.services.access import Actor
from agents.services.runs import control, events
from agents.services.runs.describing import describe_notices, describe_run, notice_line
from tools.plumbing import jsontext
from tools.plumbing.connections import release_connections

logger = logging.getLogger("steward.interop")


class Answer:
    def __init__(self, request: HttpRequest, actor: Actor, completion: Completion, run: Run) -> None:
        self.request, self.actor, self.completion, self.run = request, actor, completion, run
        self.pending: list[dict[str, Any]] = []
        self.citations: list[dict[str, Any]] = []
        self.notices: list[dict[str, str]] = []

    def whole(self) -> dict[str, Any]:
        until = time.monotonic() + conf.MAX_ACTIVE_SECONDS
        while not self._is_settled():
            if time.monotonic() >= until:
                address = approvals.address(self.request, "api-run", self.run.pk)
                raise Refused(504, "still_running", _("The run has not ended yet. Follow it at %s") % address)
            self.run = control.wait_for(self.run, until - time.monotonic())
        content = "\n\n".join(filter(None, [self._text(), self._links()]))
        message = {"role": "assistant", "content": content, "refusal": self._refusal()}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": self._finish_reason()}
        return self._envelope(
            "chat.completion", choices=[choice], usage=self._usage(), steward=self._extras()
        )

    def frames(self) -> Generator[str | None, None, None]:
        try:
            for chunk in self._chunks():
                release_connections()
                yield chunk and frame(jsontext.dumps(chunk))
        except Exception as error:
            if not isinstance(error, StewardError):
                logger.exception("The stream of run %s failed.", self.run.pk)
            release_connections()
            yield frame(jsontext.dumps(error_body(explain(error))))
        yield frame("[DONE]")

    def _chunks(self) -> Iterator[Any]:
        yield self._chunk({"role": "assistant", "content": ""})
        # Data must not be mixed with other words, and a stop sequence applies to the answer alone.
        is_live = self.completion.agent.output_schema is None and not self.completion.stop
        narration = Narration()
        for event in events.follow(self.actor, self.run):
            text = narration.add(event) if event and is_live else ""
            yield self._chunk({"content": text}) if text else None
            if event and event.data.get("status") == "waiting" and self._is_settled() and self._is_parked:
                break
        else:
            self._is_settled()
        closing = self._text()
        if refusal := self._refusal():  # first, or the SDK begins to parse the content
            yield self._chunk({"refusal": refusal})
        if text := narration.finish("" if is_live and self.run.answer and not self._is_parked else closing):
            yield self._chunk({"content": text})
        if text := narration.finish(self._links()):
            yield self._chunk({"content": text})
        yield self._chunk({}, self._finish_reason()) | {"steward": self._extras()}
        if self.completion.include_usage:
            yield self._envelope("chat.completion.chunk", choices=[], usage=self._usage())

    def _is_settled(self) -> bool:
        """Whether the run, read afresh, has ended, or waits for a person or a time."""
        self.run = control.get_run(self.actor, self.run)
        described = describe_run(self.actor, self.run)
        self.pending, self.citations = described["approvals"], described["citations"]
        self.notices = describe_notices(self.run, self.request.build_absolute_uri)
        return self.run.finished or self._is_parked

    @property
    def _is_parked(self) -> bool:
        return bool(self.pending) or self.run.waits_for_time

    def _text(self) -> str:
        if self.pending:
            return approvals.notice(self.request, self.pending)
        if self._is_parked and (delay := self.run.delayed_by):
            address = approvals.address(self.request, "api-run", self.run.pk)
            return f"{delay['message']} " + _("The result will be at %s") % address
        if self.run.status != "succeeded":
            raise failure_of(self.run)
        answer = self.run.answer_or_data
        return min([answer, *(answer.partition(stop)[0] for stop in self.completion.stop)], key=len)

    def _links(self) -> str:
        """Chat clients show only the text, and the model has been told that the person gets a link."""
        if self.completion.agent.output_schema is not None:
            return ""
        return "\n\n".join(notice_line(each) for each in self.notices if "url" in each)

    def _refusal(self) -> str | None:
        """Tells a client that expects JSON not to parse the notice of an approval."""
        return self._text() if self._is_parked and self.completion.structured else None

    def _finish_reason(self) -> str:
        last = self.run.steps.order_by("position").last()
        return "length" if last and last.behaviour.is_model_call and last.output.get("truncated") else "stop"

    def _usage(self) -> dict[str, Any]:
        return {
            "prompt_tokens": self.run.input_tokens,
            "completion_tokens": self.run.output_tokens,
            "total_tokens": self.run.input_tokens + self.run.output_tokens,
            "prompt_tokens_details": {"cached_tokens": self.run.cached_tokens},
        }

    def _extras(self) -> dict[str, Any]:
        pending = approvals.with_links(self.request, self.pending)
        return {
            "run": self.run.pk,
            "status": self.run.status,
            "approvals": pending,
            "citations": self.citations,
            "notices": self.notices,
        }

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        usage = {"usage": None} if self.completion.include_usage else {}
        return self._envelope("chat.completion.chunk", choices=[choice], **usage)

    def _envelope(self, kind: str, **fields: Any) -> dict[str, Any]:
        created = int(self.run.created_at.timestamp())
        return {
            "id": f"chatcmpl-{self.run.pk}",
            "object": kind,
            "created": created,
            "model": self.run.agent,
            **fields,
        }
