"""Conversations and their messages as plain data. However many there are, the queries are the same."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from agents import masking
from agents.models import Attachment, Conversation, Message, Run, Step
from agents.providers import ToolCall
from agents.services.access import Actor
from agents.services.conversations.state import states_of
from agents.services.runs.citations import Said, citations_in
from tools import registry
from tools.plumbing import jsontext


def describe_file(file: Attachment) -> dict[str, Any]:
    return {"id": str(file.pk), "name": file.name, "media_type": file.media_type, "size": file.size}


def describe_conversations(conversations: Sequence[Conversation]) -> list[dict[str, Any]]:
    return [
        {
            "id": str(conversation.pk),
            "agent": conversation.agent,
            "title": conversation.title,
            **state,
            "created_at": conversation.created_at,
            "updated_at": conversation.updated_at,
        }
        for conversation, state in zip(conversations, states_of(conversations), strict=True)
    ]


def describe_messages(actor: Actor, messages: Sequence[Message]) -> list[dict[str, Any]]:
    """`messages` are from one conversation, which the actor may read."""
    ids = [key for message in messages for key in message.extra.get("attachments", ())]
    files = {
        str(file.pk): describe_file(file) for file in Attachment.objects.filter(pk__in=ids).defer("text")
    }
    with_tools = [message for message in messages if message.role == "tool" or "tool_calls" in message.extra]
    detailed = _seen_in_detail(actor, with_tools)
    sensitive = _sensitive([message for message in with_tools if message.run_id in detailed])
    cited = citations_in(actor, [Said.in_message(message) for message in messages])
    return [
        _message(message, files, message.run_id in detailed, sensitive) | {"citations": citations}
        for message, citations in zip(messages, cited, strict=True)
    ]


def _seen_in_detail(actor: Actor, messages: Sequence[Message]) -> set[Any]:
    """The ids of those runs. None stands for purged ones, whose agent's setting is no longer known."""
    runs = Run.objects.filter(pk__in={message.run_id for message in messages}).only(
        "user", "visitor", "config"
    )
    seen: set[Any] = {run.pk for run in runs.prefetch_related("config") if actor.sees_details(run)}
    return seen | {None} if actor.reads_logs or actor.principal.is_staff else seen


def _sensitive(messages: Sequence[Message]) -> dict[str, Sequence[str]]:
    if not messages:
        return {}
    steps = Step.objects.filter(run__in={message.run_id for message in messages} - {None})
    found = masking.sensitive_in(steps.only("key", "input", "prompt").prefetch_related("prompt"))
    # Messages outlive the log, and with it the record of what a tool source had marked.
    for name, tool in registry.all_tools(include_disabled=True).items():
        found[name] = [*found.get(name, ()), *tool.sensitive]
    return found


def _message(
    message: Message, files: Mapping[str, Any], details: bool, sensitive: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    extra = message.extra
    described = {
        "id": message.pk,
        "role": message.role,
        "author": message.display.get("author"),
        "content": message.content if details or message.role != "tool" else "",
        "run": str(message.run_id) if message.run_id else None,
        "created_at": message.created_at,
        "attachments": [files[key] for key in extra.get("attachments", ()) if key in files],
    }
    if extra.get("reasoning"):
        described["reasoning"] = extra["reasoning"]
    if extra.get("tool_calls"):
        described["tool_calls"] = [_call(call, details, sensitive) for call in extra["tool_calls"]]
    if message.role == "tool":
        # A call that the run never reached has no step, and so nothing to display.
        described |= {"tool_call_id": extra["tool_call_id"], "status": "cancelled"}
        described |= {
            key: message.display[key] for key in ("tool", "label", "status") if key in message.display
        }
    return described


def _call(call: ToolCall, details: bool, sensitive: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    described: dict[str, Any] = {"id": call["id"], "name": call["name"]}
    if details:
        arguments = call["arguments"]
        with contextlib.suppress(ValueError):
            arguments = jsontext.parse(arguments)
        described["arguments"] = masking.mask_arguments(arguments, sensitive.get(call["name"], ()))
    return described
