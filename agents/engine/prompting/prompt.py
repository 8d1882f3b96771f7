"""Builds the request of a model call from the journal. The log shows what the same code rebuilds."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

from django.utils.translation import gettext as _

from agents import models
from agents.accounting import estimates
from agents.definitions.configuration import Configuration, PresetSpec
from agents.engine.prompting import attachments, transcript, window
from agents.engine.prompting.logged_history import logged_history, rows_sent
from agents.errors import RunFailed
from agents.models.step import CONVERSATION_EXCHANGE
from agents.providers import ANSWER_NOW, Endpoint, Message, Request, build_body
from tools.plumbing import jsontext, sql

CORRECTION = "Your answer cannot be used: "


class Row(NamedTuple):
    """What a request needs of a conversation's message."""

    id: int
    role: str
    content: str
    extra: dict[str, Any]
    internal: bool


def room_for_input(preset: PresetSpec, output_cap: int | None) -> int:
    """What the window leaves beside the answer, less a tenth for error."""
    answer = output_cap or min(4096, preset.context_window // 4)
    return (preset.context_window - answer) * 9 // 10


def prompt_tokens(prompt: dict[str, Any]) -> int:
    tools = jsontext.dumps(prompt["tools"]) if prompt["tools"] else ""
    return estimates.text_tokens(prompt["system"] + prompt["instruction"] + tools)


class Prompter:
    """Keeps what it has read, because each turn of a run needs the same history and files."""

    def __init__(self, run: models.Run, *, for_display: bool = False) -> None:
        self.run = run
        self.for_display = for_display
        self._files: dict[str, models.Attachment] = {}
        self._history: dict[int, list[Row]] = {}

    def request(self, step: models.Step, earlier: Iterable[models.Step], preset: PresetSpec) -> Request:
        """For a new step this also notes, in its input, which history went in and what was left out."""
        assert step.prompt is not None
        prompt, plan = step.prompt.content, step.input
        remembers = step.exchange == CONVERSATION_EXCHANGE
        own = list(self.run.input.get("history", ())) if remembers else []
        own += [entry.message for entry in transcript.entries(earlier, step.exchange)] + plan["messages"]
        question = max(
            (i for i, m in enumerate(own) if m["role"] == "user" and not m["content"].startswith(CORRECTION)),
            default=0,
        )
        expanded = self._expand(own, preset)
        self._check_images(own[question], preset)
        kept = window.fit(expanded, question, plan["room"], plan["target"])
        if prompt["instruction"]:
            note = f"{expanded[question]['content']}\n\n{prompt['instruction']}"
            kept = [{**m, "content": note} if m is expanded[question] else m for m in kept]

        if self.for_display:
            past = logged_history(rows_sent(step)).messages
        else:
            history: list[Row] = []
            place = self.run.input.get("place") if remembers else None
            if place and len(kept) == len(own):
                history = self._recent(place["offset"], plan["target"] - estimates.tokens(kept))
            plan["history"] = [history[0].id, history[-1].id] if history else None
            plan["left_out"] = (place["position"] if place else 0) - len(history) + len(own) - len(kept)
            past = [cast(Message, {"role": row.role, "content": row.content, **row.extra}) for row in history]

        messages: list[Message] = (
            [{"role": "system", "content": prompt["system"]}] if prompt["system"] else []
        )
        messages += self._expand(past, preset) + kept
        if plan["must_answer"] and messages[-1]["role"] == "tool":
            messages[-1] = {**messages[-1], "content": f"{messages[-1]['content']}\n\n{ANSWER_NOW}"}
        return Request(messages, prompt["tools"], plan["must_answer"], prompt["schema"])

    def _rows(self, **where: Any) -> list[Row]:
        found = sql.values(
            models.Message, Row._fields, conversation=self.run.conversation_id, order="offset", **where
        )
        return [Row(*row) for row in found]

    def _recent(self, end: int, room: int) -> list[Row]:
        start = window.history_start(end, room)
        if start < end and start not in self._history:
            rows = self._rows(offset__gte=start, offset__lt=end)
            first = next(
                (i for i, row in enumerate(rows) if row.role == "user" and not row.internal), len(rows)
            )
            self._history[start] = rows[first:]
        return self._history.get(start, [])

    def _expand(self, messages: Sequence[Message], preset: PresetSpec) -> list[Message]:
        missing = {key for message in messages for key in message.get("attachments", ())} - self._files.keys()
        if missing:
            self._files |= {str(file.pk): file for file in models.Attachment.objects.filter(pk__in=missing)}
        images = "describe" if not preset.vision else "outline" if self.for_display else "send"
        return [attachments.expand(message, self._files, images=images) for message in messages]

    def _check_images(self, question: Message, preset: PresetSpec) -> None:
        for file in map(self._files.get, question.get("attachments", ())):
            if file and file.is_image and not preset.vision:
                text = _("%s is an image, and this agent's model reads only text. Send it as text instead.")
                raise RunFailed("images_unsupported", text % file.name)


def endpoint_options(step: models.Step, preset: PresetSpec) -> dict[str, Any]:
    return {
        "parameters": preset.parameters,
        "max_output_tokens": step.input["max_output_tokens"],
        "stream": step.input["stream"],
    }


def logged_request(step: models.Step, steps: Iterable[models.Step]) -> dict[str, Any] | None:
    """The body that a model call sent, or None if it sent none or its payload has been removed.

    Images are outlined, and `request_gaps` says what else differs.
    """
    if step.prompt_id is None or "history" not in step.input:
        return None
    preset = Configuration.load(step.run.config).presets[step.preset]
    earlier = [other for other in steps if other.position < step.position]
    request = Prompter(step.run, for_display=True).request(step, earlier, preset)
    endpoint = Endpoint(preset.kind, preset.model, preset.provider_name, **endpoint_options(step, preset))
    return build_body(endpoint, request)
