"""A conversation as a file: what was said, with no tool's arguments or results."""

from typing import Any

from django.utils.translation import gettext as _

from agents.models import Attachment, Conversation
from agents.services.conversations.own import shown_messages
from tools.plumbing import jsontext


def as_json(conversation: Conversation) -> str:
    document = {
        "id": str(conversation.pk),
        "title": conversation.title,
        "agent": conversation.agent,
        "created_at": conversation.created_at.isoformat(),
        "messages": _messages(conversation),
    }
    return jsontext.dumps(document, indent=2) + "\n"


def as_markdown(conversation: Conversation) -> str:
    blocks, speaker = [f"# {conversation.title}"], None
    for message in _messages(conversation):
        previous, speaker = (
            speaker,
            _("You") if message["role"] == "user" else message.get("author", _("Agent")),
        )
        if speaker != previous or message["role"] == "user":
            blocks.append(f"## {speaker}")
        if message["role"] == "tool":
            blocks.append("> " + _("Tool: %(tool)s (%(status)s)") % message)
        else:
            blocks += [message["content"], *("> " + _("File: %s") % name for name in message["attachments"])]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _messages(conversation: Conversation) -> list[dict[str, Any]]:
    rows = list(shown_messages(conversation).order_by("offset"))
    keys = {key for row in rows for key in row.extra.get("attachments", ())}
    names = {str(pk): name for pk, name in Attachment.objects.filter(pk__in=keys).values_list("pk", "name")}
    messages = []
    for row in rows:
        head = {"role": row.role, "created_at": row.created_at.isoformat()}
        head |= {"author": row.display["author"]} if "author" in row.display else {}
        files = [names[key] for key in row.extra.get("attachments", ()) if key in names]
        if row.role == "tool" and row.display:
            messages.append(head | {"tool": row.display["label"], "status": row.display["status"]})
        elif row.role != "tool" and (row.content or files):
            messages.append(head | {"content": row.content, "attachments": files})
    return messages


FORMATS = {"md": (as_markdown, "text/markdown"), "json": (as_json, "application/json")}
