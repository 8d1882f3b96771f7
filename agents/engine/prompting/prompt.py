"""Builds the request of a model call from the journal. The log shows what the same code rebuilds."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.utils.translation import gettext as _

from agents import models
from agents.accounting import estimates
from agents.definitions.configuration import Configuration, PresetSpec
from agents.engine.prompting import attachments, omissions, transcript, window
from agents.engine.prompting.logged_history import logged_history, rows_sent
from agents.engine.prompting.omissions import Omitted
from agents.engine.prompting.recent import Recent, Row
from agents.errors import RunFailed
from agents.models.step import CONVERSATION_EXCHANGE
from agents.providers import ANSWER_NOW, Endpoint, Message, Request, build_body
from tools.plumbing import jsontext

CORRECTION = "Your answer cannot be used: "


def room_for_input(preset: PresetSpec, output_cap: int | None) -> int:
    """What the window leaves beside the answer, less a tenth for error."""
    answer = output_cap or min(4096, preset.context_window // 4)
    return (preset.context_window - answer) * 9 // 10


def prompt_tokens(prompt: dict[str, Any]) -> int:
    tools = jsontext.dumps(prompt["tools"]) if prompt["tools"] else ""
    return estimates.text_tokens(prompt["system"] + prompt["instruction"] + tools)


def _refused(messages: Sequence[Message], preset: PresetSpec) -> Omitted:
    """Only these stay out for good. A missing file may come back, and a long one may fit another time."""
    return {
        k: code for k, code in omissions.known(messages, preset).items() if code == omissions.IMAGE_REFUSED
    }


class Prompter:
    """Keeps what it has read, because each turn of a run needs the same history and files."""

    def __init__(self, run: models.Run, *, for_display: bool = False) -> None:
        self.run = run
        self.for_display = for_display
        self.newly_omitted: Omitted = {}  # from the latest request, and from none that was answered before
        self._files: dict[str, models.Attachment] = {}
        self._recent: Recent | None = None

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
        trial: Omitted = plan.get("trial", {})
        omitted = plan.get("omitted", {}).copy() if self.for_display else trial | _refused(own, preset)
        expanded = self._expand(own, preset, omitted)
        self._check_images(own[question], preset)
        kept = window.fit(expanded, question, plan["room"], plan["target"])
        if prompt["instruction"]:
            note = f"{expanded[question]['content']}\n\n{prompt['instruction']}"
            kept = [{**m, "content": note} if m is expanded[question] else m for m in kept]

        if self.for_display:
            past = logged_history(rows_sent(step), plan.get("limits", {})).messages
        else:
            past = self._past(step, kept, len(own) - len(kept), omitted)
            # An image that is attached again gets another chance.
            omitted |= {k: v for k, v in _refused(past, preset).items() if k not in self._images(own)}
        sent = self._expand(past, preset, omitted) + kept
        if not self.for_display:
            self._note(step, [*past, *own], len(past) + question, preset, omitted)

        messages: list[Message] = (
            [{"role": "system", "content": prompt["system"]}] if prompt["system"] else []
        )
        messages += omissions.without_stale_reasoning(sent, preset, all_=omissions.REASONING in trial)
        if plan["must_answer"] and messages[-1]["role"] == "tool":
            messages[-1] = {**messages[-1], "content": f"{messages[-1]['content']}\n\n{ANSWER_NOW}"}
        return Request(messages, prompt["tools"], plan["must_answer"], prompt["schema"])

    def notices(self) -> list[dict[str, str]]:
        names = {key: file.name for key, file in self._files.items()}
        return [omissions.notice(code, names.get(part, "")) for part, code in self.newly_omitted.items()]

    def _place(self, step: models.Step) -> dict[str, int] | None:
        return self.run.input.get("place") if step.exchange == CONVERSATION_EXCHANGE else None

    def _past(self, step: models.Step, kept: list[Message], dropped: int, omitted: Omitted) -> list[Message]:
        plan, place, rows = step.input, self._place(step), []
        if place and not dropped:
            self._recent = self._recent or Recent(self.run.conversation_id, place["offset"], self._measure)
            rows = self._recent.within(plan["target"], estimates.tokens(kept))
        plan["history"] = [rows[0].id, rows[-1].id] if rows else None
        plan["left_out"] = (place["position"] if place else 0) - len(rows) + dropped
        if limits := {str(row.id): row.extra["limit"] for row in rows if "limit" in row.extra}:
            plan["limits"] = limits
        if place and len(rows) < place["position"]:
            omitted[omissions.TURNS] = omissions.TURNS_LEFT_OUT
        return [row.message() for row in rows]

    def _note(
        self, step: models.Step, messages: list[Message], question: int, preset: PresetSpec, omitted: Omitted
    ) -> None:
        """Note what was left out, and the images that the next attempt could do without."""
        plan, trial = step.input, step.input.get("trial", {})
        told = omissions.known(messages, preset) if omitted else {}
        self.newly_omitted = {k: code for k, code in omitted.items() if told.get(k) != code or k in trial}
        earlier, new = (
            [key for key in self._images(part) if preset.vision and (key in trial or key not in omitted)]
            for part in (messages[:question], messages[question:])
        )
        if not self._place(step):
            # A single question has no later turn to spoil, and is not worth answering without its image.
            new = []
            for key in omitted.keys() & self._images(messages[question:]):
                if omitted[key] == omissions.FILE_MISSING:
                    text = _("%s is no longer stored. Attach it again.")
                    raise RunFailed("file_not_found", text % self._files[key].name)
        found = {"omitted": omitted, "earlier_images": earlier, "new_images": new}
        plan |= {name: value for name, value in found.items() if value}

    def _images(self, messages: Sequence[Message]) -> list[str]:
        keys = (key for m in messages if not m.get("withheld") for key in m.get("attachments", ()))
        return [key for key in dict.fromkeys(keys) if key in self._files and self._files[key].is_image]

    def _load_files(self, messages: Sequence[Message]) -> None:
        missing = {key for message in messages for key in message.get("attachments", ())} - self._files.keys()
        if missing:
            self._files |= {str(file.pk): file for file in models.Attachment.objects.filter(pk__in=missing)}

    def _measure(self, rows: Sequence[Row]) -> int:
        self._load_files(messages := [row.message() for row in rows])
        return estimates.tokens(attachments.expand(m, self._files, images="outline") for m in messages)

    def _expand(self, messages: Sequence[Message], preset: PresetSpec, omitted: Omitted) -> list[Message]:
        self._load_files(messages)
        images = "describe" if not preset.vision else "outline" if self.for_display else "send"
        return [attachments.expand(m, self._files, images=images, omitted=omitted) for m in messages]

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
