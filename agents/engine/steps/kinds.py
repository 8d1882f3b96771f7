"""Steward's own kinds of step. `StepKind` says what each method is for."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext_lazy as _

from agents import masking
from agents.accounting import pricing, spending
from agents.definitions.configuration import Configuration
from agents.engine.live.pieces import Texts
from agents.engine.prompting.prompt import logged_request
from agents.engine.prompting.transcript import Transcript
from agents.engine.steps.admission import UNKNOWN_OUTCOME
from agents.models import Run, Step
from agents.models.step_kind import Events, StepKind
from agents.providers import Usage
from tools.plumbing import jsontext

PREVIEW_CHARS = 140


class ModelStep(StepKind):
    """Its input holds the new `messages` and what else rebuilds the request; its output holds `message`."""

    name, label, template = "llm", _("Model call"), "admin/steward/log/model_step.html"
    is_model_call = True

    def cut_short(self, run: Run, step: Step, heard: Texts, crashed: bool) -> str:
        text, reasoning = heard[step.position, "text"], heard[step.position, "reasoning"]
        step.output = {"message": {"role": "assistant", "content": text, "reasoning": reasoning}}
        step.close("cancelled")
        if not step.input:  # purged, so there is nothing to estimate its cost from
            return text
        preset = Configuration.load(run.config).presets[step.preset]
        if crashed:
            pricing.charge_lost_call(step, preset)
        else:
            pricing.charge(step, preset, Usage())
        spending.book(run, step)
        return text

    def transcribe(self, step: Step, transcript: Transcript) -> None:
        reply = [step.output["message"]] if step.status == "succeeded" else []
        transcript.add(step, [*step.input.get("messages", ()), *reply])

    def is_spoken(self, step: Step) -> bool:
        return bool(step.input.get("show"))

    def preview(self, step: Step, sensitive: Mapping[str, Sequence[str]]) -> str:
        reply = step.output.get("message", {})
        called = ", ".join(call["name"] for call in reply.get("tool_calls", ()))
        return f"→ {called}" if called else _short(reply.get("content", ""))

    def details(self, step: Step, steps: Sequence[Step], *, request: bool) -> dict[str, Any]:
        sensitive = masking.sensitive_in(steps)
        return {
            **({"request": masking.mask_calls(logged_request(step, steps), sensitive)} if request else {}),
            **{name: getattr(step, name) for name in ("agent", "module", "action", "preset", "model")},
            "left_out": step.input.get("left_out", 0),
            "reply": masking.mask_calls(step.output.get("message"), sensitive),
        }


class CallStep(StepKind):
    """Its input holds `arguments`, `label` and `call_id`; its output is what the caller received."""

    template = "admin/steward/log/call_step.html"
    is_call = is_shown = is_guarded = True

    def cut_short(self, run: Run, step: Step, heard: Texts, crashed: bool) -> str:
        if step.effect == "external" and step.status == "running":
            step.output = UNKNOWN_OUTCOME
            step.close("unknown", "outcome_unknown", UNKNOWN_OUTCOME["message"])
        else:
            step.output = {"status": "error", "message": "The run was stopped before this call finished."}
            step.close("cancelled")
        return ""

    def transcribe(self, step: Step, transcript: Transcript) -> None:
        transcript.answer_call(step)

    def opening_events(self, step: Step, details: bool) -> Events:
        if self.is_shown:
            yield (
                "tool_call",
                _identity(step) | ({"arguments": masking.arguments_of(step)} if details else {}),
            )

    def closing_events(self, step: Step, details: bool) -> Events:
        if self.is_shown:
            result = {"result": step.output} if details else {}
            yield "tool_result", _identity(step) | {"status": step.status} | result

    def may_have_acted(self, step: Step) -> bool:
        return step.effect != "read" and step.status in ("succeeded", "unknown")

    def preview(self, step: Step, sensitive: Mapping[str, Sequence[str]]) -> str:
        arguments = masking.mask_arguments(step.input.get("arguments"), sensitive.get(step.key, ()))
        result = _short(step.output["result"]) if "result" in step.output else ""
        return " → ".join(filter(None, [_short(arguments) if arguments else "", result]))

    def details(self, step: Step, steps: Sequence[Step], *, request: bool) -> dict[str, Any]:
        return {"effect": step.effect, "arguments": masking.arguments_of(step), "result": step.output}


class ToolStep(CallStep):
    name, label = "tool", _("Tool call")
    runs_as_tool = True


class CodeStep(CallStep):
    """`context.step`. A programmer chose it and not a model, so untrusted text cannot have asked for it."""

    name, label = "checkpoint", _("Step in code")
    runs_as_tool = True
    is_shown = is_guarded = False


class ChildStep(CallStep):
    """Another agent's run, whose own calls meet the guard."""

    name, label = "agent", _("Child run")
    is_guarded = False
    has_child = True

    def may_have_acted(self, step: Step) -> bool:
        return True


def _identity(step: Step) -> dict[str, Any]:
    return {"id": step.position, "tool": step.key, "label": step.label}


def _short(value: Any) -> str:
    text = jsontext.as_text(value)
    return text if len(text) <= PREVIEW_CHARS else f"{text[:PREVIEW_CHARS]}…"
