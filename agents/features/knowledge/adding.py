"""Adding, changing and deleting documents. The admin, REST and the command all come here."""

import hashlib
import re
from pathlib import PurePosixPath
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import disks, engine
from agents.conf import conf
from agents.errors import Conflict, Invalid
from agents.features.knowledge import rights
from agents.features.knowledge.models import Document, KnowledgeBase
from agents.features.knowledge.models.documents import LARGE
from agents.services.access import Actor
from tools.plumbing import jsontext

MAX_KEY_CHARS = MAX_TITLE_CHARS = 500
_LINK = re.compile(r"(?i:https?://[^\s/]|/(?![/\\]))\S{0,1990}")


def is_link(url: str) -> bool:
    """An address that a page can offer without running anything."""
    return bool(_LINK.fullmatch(url))


def check_size(name: str, size: int) -> None:
    if size > conf.MAX_ATTACHMENT_BYTES:
        facts = {"name": name, "limit": filesizeformat(conf.MAX_ATTACHMENT_BYTES)}
        raise Invalid("file_too_large", _("“%(name)s” is larger than %(limit)s.") % facts)


def add_file(
    actor: Actor, base: KnowledgeBase, name: str, data: bytes, *, key: str = "", **about: Any
) -> Document:
    """A worker reads it. Until then, and if that fails, an earlier file of that key is still found."""
    name = jsontext.clean_text(name)
    check_size(name, len(data))
    if disks.full_folders():
        raise engine.DiskFull
    path = PurePosixPath(name)
    content = {"kind": "file", "data": data, "file_name": path.name[-255:], "unread": True}
    title = " ".join(path.stem.replace("_", " ").split())[:MAX_TITLE_CHARS]
    return _put(actor, base, key or name, content | {"given": hashlib.sha256(data).hexdigest()}, title, about)


def add_text(actor: Actor, base: KnowledgeBase, key: str, text: str, **about: Any) -> Document:
    text = jsontext.tidy_text(text)
    if not text or len(text) > conf.MAX_FILE_CHARS:
        raise Invalid(
            "invalid_request", _("Give a text of up to %s characters.") % f"{conf.MAX_FILE_CHARS:,}"
        )
    content = {"kind": "text", "text": text, "data": None, "unread": False, "given": digest_of(text)}
    return _put(actor, base, key, content, key, about)


def digest_of(text: str) -> str:
    return jsontext.digest(jsontext.tidy_text(text))


@transaction.atomic
def _put(
    actor: Actor, base: KnowledgeBase, key: str, content: dict[str, Any], title: str, about: dict[str, Any]
) -> Document:
    """Of `title`, `url` and `untrusted`, what `about` leaves out stays as it is."""
    actor.require(rights.CHANGE, "configure")
    key, about = jsontext.clean_text(key).strip(), _checked(about)
    if not key or len(key) > MAX_KEY_CHARS:
        raise Invalid("invalid_request", _("Give a key of up to %d characters.") % MAX_KEY_CHARS)
    documents = Document.objects.defer(*LARGE).select_for_update()
    document, is_new = documents.get_or_create(
        base=base, key=key, defaults={"title": title} | content | about
    )
    if is_new:
        return document
    _require_own(document)
    if content["given"] != document.given or document.status == "failed":
        about = content | about | Document.anew()
    return _change(document, about)


def describe_anew(actor: Actor, document: Document, **about: Any) -> Document:
    actor.require(rights.CHANGE, "configure")
    _require_own(document)
    return _change(document, _checked(about))


def _change(document: Document, changes: dict[str, Any]) -> Document:
    if changes.get("title", document.title) != document.title:  # it is a part of every passage
        changes |= Document.anew()
    if changes:
        Document.objects.filter(pk=document.pk).update(**changes, updated_at=timezone.now())
    return Document.objects.defer(*LARGE).filter(pk=document.pk).first() or document


def _checked(about: dict[str, Any]) -> dict[str, Any]:
    about = {name: jsontext.plain(value) for name, value in about.items() if value is not None}
    if title := " ".join(about.pop("title", "").split()):
        about["title"] = title
    if len(title) > MAX_TITLE_CHARS:
        raise Invalid("invalid_request", _("A title can have %d characters at most.") % MAX_TITLE_CHARS)
    if about.get("url") and not is_link(about["url"]):
        raise Invalid(
            "invalid_request", _("A link must start with https://, http:// or /, and have no spaces.")
        )
    return about


def _require_own(document: Document) -> None:
    if document.web_id or document.rows_id:
        text = _("“%s” comes from a web page or a row. Change it there, or change its source.")
        raise Conflict("document_has_source", text % document.key)


def delete(actor: Actor, document: Document) -> None:
    actor.require(rights.CHANGE, "configure")
    _require_own(document)
    Document.objects.filter(pk=document.pk).only("pk").delete()


@transaction.atomic
def retry(actor: Actor, documents: QuerySet[Document]) -> int:
    actor.require(rights.CHANGE, "configure")
    troubled = documents.exclude(error="")
    troubled.filter(kind="page").update(unread=True)
    return troubled.update(**Document.anew())
