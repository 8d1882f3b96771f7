"""Messages, arguments and results as attributes, for a site that asks for them."""

from typing import Any

from agents import masking
from agents.conf import conf
from agents.features.telemetry import names
from agents.models import Run, Step
from tools.plumbing import jsontext


def of_run(run: Run) -> dict[str, str]:
    """Its `data` stays out: for a published tool that is the arguments, unmasked."""
    if not _is_wanted(run):
        return {}
    question = _message({"role": "user", "content": run.message})
    answer = _message({"role": "assistant", "content": run.answer_or_data})
    return _messages([question], answer, "stop" if run.status == "succeeded" else "error")


def of_model_call(step: Step) -> dict[str, str]:
    """Like the journal, it holds only what is new. The rest is in the spans before it."""
    if not _is_wanted(step.run):
        return {}
    reply = masking.mask_calls(step.output.get("message", {}), masking.sensitive_in([step]))
    return _messages(
        list(map(_message, step.input.get("messages", ()))), _message(reply), finish_reason(step)
    )


def of_call(step: Step) -> dict[str, str]:
    if not _is_wanted(step.run):
        return {}
    return {
        names.ARGUMENTS: jsontext.as_text(masking.arguments_of(step) or {}),
        names.RESULT: jsontext.as_text(step.output),
    }


def finish_reason(step: Step) -> str:
    if step.status != "succeeded":
        return "error"
    if step.output.get("truncated"):
        return "length"
    return "tool_call" if step.output["message"].get("tool_calls") else "stop"


def _is_wanted(run: Run) -> bool:
    """What an agent keeps out of its own log does not leave the site either, nor does what it delegates."""
    if not (conf.TELEMETRY_CONTENT and run.spec["keep_payloads"]):
        return False
    return run.parent is None or _is_wanted(run.parent)


def _message(message: dict[str, Any]) -> dict[str, Any]:
    parts = [{"type": "text", "content": message["content"]}] if message.get("content") else []
    for call in message.get("tool_calls", ()):
        parts.append({"type": "tool_call", **{key: call[key] for key in ("id", "name", "arguments")}})
    return {"role": message.get("role"), "parts": parts}


def _messages(given: list[dict[str, Any]], reply: dict[str, Any], reason: str) -> dict[str, str]:
    given = [message for message in given if message["parts"]]
    return {
        names.INPUT_MESSAGES: jsontext.as_text(given) if given else "",
        names.OUTPUT_MESSAGES: jsontext.as_text([reply | {"finish_reason": reason}])
        if reply["parts"]
        else "",
    }
