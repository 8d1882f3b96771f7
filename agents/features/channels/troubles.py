"""What staff are shown of channels: whether one works, and which messages did not arrive."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.definitions import catalog
from agents.errors import NotFound
from agents.feature import Remark
from agents.features.channels.contract import NotSent
from agents.features.channels.models import Channel, ChannelMessage, Thread
from agents.features.channels.sending import TROUBLE, calling
from agents.features.channels.telling import VIA
from agents.links import link
from agents.models import Conversation, Run, Step
from agents.reports.notices import Notice
from agents.services.access import HANDLE, READ_LOGS
from agents.services.site.doctor import Finding
from tools.admin.base import is_superuser
from tools.secrets import SecretUnreadable

RECENT = timedelta(days=3)
IN_TROUBLE = Q(fate__in=TROUBLE) | Q(status="pending", attempts__gt=2)


def may_see_messages(request: HttpRequest) -> bool:
    return request.user.has_perm(READ_LOGS) or request.user.has_perm(HANDLE)


def findings(channel: Channel, *, connect: bool = False) -> Iterator[Finding]:
    if not channel.active:
        yield Finding("warning", _("The channel is switched off, so it neither receives nor sends."))
    try:
        if catalog.find(channel.agent).audience != "visitors":
            yield Finding(
                "warning", _("The agent does not admit visitors, so senders must first link an account.")
            )
    except NotFound:
        yield Finding("failed", _("The agent %s does not exist, or is switched off.") % channel.agent)
    if missing := channel.missing_secrets:
        yield Finding("failed", _("These secrets are missing: %s.") % ", ".join(missing))
        return
    for step in ["connect"] * (connect and channel.active) + ["check"]:
        try:
            with calling():
                found = list(getattr(channel.vendor(), step)() or ())
        except NotSent as failure:
            found = [(False, str(failure))]
        yield from (Finding("ok" if is_right else "failed", text) for is_right, text in found)
    for twin in _twins(channel):
        text = _("The channel %s has the same bot or number, and only one can serve it. Switch one off.")
        yield Finding("failed", text % twin)
    if channel.problem:
        yield Finding("warning", channel.problem)
    elif not (channel.heard_at or channel.polls):
        yield Finding("warning", _("Nothing has come from the vendor yet, at %s") % channel.address)
        if channel.address.startswith("http://"):
            yield Finding("warning", _("Vendors deliver only to a public https address. Enter this site's."))
    if channel.polls and not (channel.site_url or channel.heard_through):
        yield Finding(
            "failed", _("Enter the address of this site, or customers get links that lead nowhere.")
        )


def _twins(channel: Channel) -> Iterator[Channel]:
    others = Channel.objects.filter(kind=channel.kind, account=channel.account, active=True)
    for other in others.exclude(pk=channel.pk) if channel.active else ():
        with suppress(SecretUnreadable):  # its own check reports that
            if channel.account or (channel.token and other.vendor().token == channel.vendor().token):
                yield other


def check() -> Iterator[Finding]:
    for channel in Channel.objects.filter(active=True):
        yield from (each._replace(text=f"{channel}: {each.text}") for each in findings(channel))


def notices(request: HttpRequest) -> Iterator[Notice]:
    recent = ChannelMessage.objects.filter(IN_TROUBLE, created_at__gt=timezone.now() - RECENT)
    if may_see_messages(request) and (count := recent.count()):
        text = ngettext("%d message did not reach a customer.", "%d messages did not reach customers.", count)
        page = link(request, "admin:steward_channelmessage_changelist", trouble="1")
        yield Notice("failed", text % count, page, _("See which"))
    for channel in Channel.objects.filter(active=True).exclude(problem="") if is_superuser(request) else ():
        page = link(request, "admin:steward_channel_change", channel.pk)
        yield Notice("warning", f"{channel}: {channel.problem}", page, _("Open the channel"))


def remarks(conversations: QuerySet[Any] | Sequence[Any]) -> Iterator[Remark]:
    """Where replies go is dated now, so that it stands last, beside the box in which staff write them."""
    now, rows = timezone.now(), Conversation.objects.filter(pk__in=conversations)
    found = Thread.objects.filter(conversation__in=conversations)
    threads = [
        thread
        for thread in found.select_related("sender__channel", "sender__user", "conversation")
        if not thread.sender.user or thread.sender.user.is_active  # which not every user model stores
    ]
    for thread in threads:
        channel = thread.sender.channel
        text = _("Writes on %(channel)s as %(sender)s") % {
            "channel": channel.get_kind_display(),
            "sender": thread.sender,
        }
        if is_stuck := bool(thread.conversation.held and not channel.active):
            text = _("The channel %s is switched off, so replies wait until it is on again.") % channel
        yield Remark(thread.conversation_id, now, text, is_trouble=is_stuck)
    came_by_channel = Exists(Run.objects.filter(conversation=OuterRef("pk"), via=VIA)) | Exists(
        ChannelMessage.objects.filter(conversation=OuterRef("pk"))
    )
    cut_off = rows.filter(came_by_channel).exclude(held="").exclude(channel_thread__in=threads)
    for key in cut_off.values_list("pk", flat=True):
        text = _(
            "Replies no longer go to the customer's messenger: the chat was unlinked, the account was "
            "deactivated, or the channel was deleted."
        )
        yield Remark(key, now, text, is_trouble=True)
    for message in ChannelMessage.objects.filter(IN_TROUBLE, conversation__in=conversations).order_by("pk"):
        yield Remark(
            message.conversation_id, message.created_at, f"{message}. {message.result}", is_trouble=True
        )


def deliveries(run: Run, steps: Sequence[Step]) -> str:
    if run.via != VIA or not (sent := list(run.channel_messages.select_related("sender").order_by("pk"))):
        return ""
    return render_to_string("admin/steward/channels/deliveries.html", {"sent": sent, "troubles": TROUBLE})
