"""Storing a file that goes with a message, and putting it before the model."""

import base64
import logging
import math
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from agents.accounting.estimates import text_tokens
from agents.conf import conf
from agents.engine.prompting import omissions, uploads
from agents.engine.prompting.file_reading import read_file
from agents.engine.prompting.omissions import Omitted
from agents.errors import Invalid, NotFound
from agents.models import Attachment
from agents.principals import Principal
from agents.providers import Message
from tools.plumbing import jsontext

logger = logging.getLogger("steward.engine")

WITHHELD = "[Left out, because the model provider declined this turn.]"
CUT = " [The rest is left out, because it is too long.]"


def store(user: Any, name: str, data: bytes, *, patient: bool = False) -> Attachment:
    """The file is read now, so that whoever sends it learns at once if it cannot be."""
    name = re.sub(r"[\x00-\x1f\x7f]", "", re.split(r"[/\\]", jsontext.clean_text(name))[-1])[-255:] or "file"
    if len(data) > conf.MAX_ATTACHMENT_BYTES:
        limit = filesizeformat(conf.MAX_ATTACHMENT_BYTES)
        raise Invalid(
            "file_too_large", _("%(name)s is larger than %(limit)s.") % {"name": name, "limit": limit}
        )
    uploads.require_room(Principal.of(user), len(data))
    document = read_file(user, name, data, patient=patient)
    if document.converted:
        name, data = document.renamed(name), document.converted
    upload = Attachment(
        **Principal.of(user).columns,
        name=name,
        media_type=document.media_type,
        size=len(data),
        text=jsontext.clean_text(document.text),
    )
    return uploads.keep(upload, data)


def gather_files(user: Any, sources: Sequence[Any], *, patient: bool = False) -> list[Attachment]:
    """Each source is one of this user's attachments or its id, a `Path`, or an open file with a name."""
    if len(sources) > conf.MAX_ATTACHMENTS:
        raise Invalid("too_many_files", _("A message can have %d files at most.") % conf.MAX_ATTACHMENTS)
    return [_attachment(user, source, patient) for source in sources]


def _attachment(user: Any, source: Any, patient: bool) -> Attachment:
    if isinstance(source, os.PathLike):
        with Path(source).open("rb") as file:
            return _attachment(user, file, patient)
    if hasattr(source, "read"):
        data = source.read(conf.MAX_ATTACHMENT_BYTES + 1)
        data = data.encode() if isinstance(data, str) else data
        return store(user, str(getattr(source, "name", "")), data, patient=patient)
    # A string is only ever an id: it may come from a request, which must not name files on this machine.
    try:
        return Attachment.objects.get(
            pk=uuid.UUID(str(getattr(source, "pk", source))), **Principal.of(user).columns
        )
    except (ValueError, Attachment.DoesNotExist):
        raise NotFound("file_not_found", _("There is no uploaded file %r.") % str(source)[:100]) from None


def expand(
    message: Message, files: Mapping[str, Attachment], *, images: str, omitted: Omitted | None = None
) -> Message:
    """Put a message's files into it. `images` is "send", "describe" (in words) or "outline" (no data).

    Files that `omitted` names are left out, and whatever else has to be is added to it.
    """
    if message.keys().isdisjoint(("attachments", "limit", "withheld")):
        return message
    omitted = {} if omitted is None else omitted
    if message.get("withheld"):
        return {**message, "content": WITHHELD}
    text, limit = message["content"], message.get("limit", math.inf)
    if text_tokens(text) > limit:
        text = text.encode()[: 4 * int(limit)].decode(errors="ignore") + CUT
        omitted[omissions.TEXT] = omissions.TEXT_CUT
    parts, expanded = [text], message.copy()
    for key in message.get("attachments", ()):
        file = files.get(key)
        if file is None:
            omitted[key] = omissions.FILE_MISSING
            parts.append("[An attached file is no longer available.]")
            continue
        name = jsontext.dumps(file.name)
        if not file.is_image and text_tokens(file.text) > limit:
            omitted[key] = omissions.FILE_TOO_LONG
            parts.append(f"[The file {name} was attached, but is too long to be shown to you.]")
        elif not file.is_image:
            text = file.text.replace("</attachment>", "<\\/attachment>")
            parts.append(f"<attachment name={name}>\n{text}\n</attachment>")
        elif images == "describe":
            parts.append(f"[The image {name} was attached, but you cannot see images.]")
        elif key not in omitted and (data := _encoded(file) if images == "send" else f"({file.size} bytes)"):
            expanded.setdefault("images", []).append({"media_type": file.media_type, "data": data})
        else:
            omitted.setdefault(key, omissions.FILE_MISSING)
            parts.append(f"[The image {name} was attached, but cannot be shown to you.]")
    expanded["content"] = "\n\n".join(filter(None, parts))
    return expanded


def _encoded(file: Attachment) -> str:
    """Empty if the storage does not have it."""
    try:
        with file.file.open("rb") as opened:
            return base64.b64encode(opened.read()).decode()
    except Exception as error:  # each kind of storage has errors of its own
        logger.warning("The attachment %s cannot be read from its storage: %r", file.pk, error)
        return ""
