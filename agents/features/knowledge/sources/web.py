"""One document for each web page. Every request goes through the guarded client."""

import zlib
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from urllib.parse import urldefrag, urljoin, urlsplit

import httpx2
from defusedxml import ElementTree
from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.features.knowledge.adding import MAX_KEY_CHARS, is_link
from agents.features.knowledge.models import Document, WebSource
from tools import http

MAX_PAGES, MAX_SITEMAPS, MAX_SITEMAP_BYTES = 10_000, 100, 50_000_000
SECONDS = 20
CHUNK = 500


class NotFetched(Exception):
    def __init__(self, message: str, *, gone: bool = False, may_pass: bool = False) -> None:
        super().__init__(message)
        self.gone, self.may_pass = gone, may_pass


def fetch(url: str) -> httpx2.Response:
    try:
        reply = http.request("GET", url, timeout=SECONDS, follow_redirects=True)
    except http.HttpError as error:
        raise NotFetched(str(error), may_pass=not isinstance(error, http.AddressRefused)) from None
    if not reply.is_success:
        status = reply.status_code
        text = _("The server answered with HTTP %d.") % status
        raise NotFetched(text, gone=status in (401, 403, 404, 410), may_pass=status >= 500 or status == 429)
    return reply


def pass_over(source: WebSource, go_on: Callable[[], None]) -> timedelta:
    """Queues each page to be fetched. Raises `NotFetched`, and then the pages stay as they are."""
    try:
        pages = _pages(source.url, go_on)
    except NotFetched as error:
        if not (error.gone and source.documents.filter(key=source.url).exists()):
            raise
        pages = [source.url]  # fetching it will take its text out
    stored = dict(source.documents.values_list("key", "pk"))
    gone = [stored[key] for key in stored.keys() - set(pages)]
    for start in range(0, len(gone), CHUNK):
        Document.objects.filter(pk__in=gone[start : start + CHUNK]).only("pk").delete()
    if gone:
        offer_to_others(instance=source)
    with transaction.atomic():
        source.documents.filter(due_at=None).update(unread=True, **Document.anew())
        new = [
            Document(base_id=source.base_id, web=source, kind="page", key=url, url=url, unread=True)
            for url in pages
            if url not in stored
        ]
        Document.objects.bulk_create(new, CHUNK, ignore_conflicts=True)  # another source may list it too
    return timedelta(hours=source.refresh_hours)


@receiver(post_delete, sender=WebSource)
def offer_to_others(instance: WebSource, **_: Any) -> None:
    """A page belongs to the first source that listed it. When that one lets it go, another may want it."""
    WebSource.objects.filter(base=instance.base_id).exclude(pk=instance.pk).update(due_at=timezone.now())


def _pages(start: str, go_on: Callable[[], None]) -> list[str]:
    pages, sitemaps = dict[str, None](), [start]
    for address in sitemaps:
        go_on()
        reply = fetch(address)
        if (listing := _listing(reply.content)) is None:
            if address == start:
                return [start]
            raise NotFetched(_("%s is not a sitemap.") % address)
        is_index, entries = listing
        # Whoever writes the sitemap must not choose what else this site fetches.
        hosts = {_host(start), _host(str(reply.url))}
        own = [url for entry in entries if _host(url := urldefrag(urljoin(address, entry)).url) in hosts]
        if entries and not own:
            raise NotFetched(
                _("The sitemap lists only pages of another site, such as %s.") % entries[0][:200]
            )
        if is_index:
            sitemaps += [url for url in dict.fromkeys(own) if url not in sitemaps]
        else:
            pages |= dict.fromkeys(url for url in own if is_link(url) and len(url) <= MAX_KEY_CHARS)
        if len(pages) > MAX_PAGES or len(sitemaps) > MAX_SITEMAPS:
            text = _(
                "The sitemap has more than %(pages)s pages or %(parts)d parts. Add its parts one by one."
            )
            raise NotFetched(text % {"pages": f"{MAX_PAGES:,}", "parts": MAX_SITEMAPS})
    return list(pages)


def _host(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")


def _listing(data: bytes) -> tuple[bool, list[str]] | None:
    """Whether a sitemap lists other sitemaps, and its addresses. None if this is no sitemap."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = zlib.decompressobj(31).decompress(data, MAX_SITEMAP_BYTES)
        if not any(tag in data[:2000] for tag in (b"urlset", b"sitemapindex")):
            return None
        root = ElementTree.fromstring(data.lstrip())
    except (zlib.error, ElementTree.ParseError, ValueError):
        raise NotFetched(_("The sitemap is not well-formed XML, or is too large.")) from None
    entries = [text for entry in root.iterfind("./*/{*}loc") if (text := (entry.text or "").strip())]
    return root.tag.endswith("sitemapindex"), entries
