"""Mail about conversations: to staff when one waits for them, and to a customer who has left."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.db.models import Max
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents import hooks, signals
from agents.conf import conf
from agents.engine import WorkQueue
from agents.features.mail.models import Letter, MailSetting
from agents.features.mail.sending import address_of, deliver, link_to
from agents.models import Approval, Conversation, Message, Run
from agents.reports.figures import outcome_in_words
from agents.services.access import HANDLE

STAFF_PAUSE = timedelta(minutes=2)
UNSENT = {"status": "pending", "attempts": 0}


@hooks.during(signals.handed_over)
def call_staff(conversation: Conversation, handover: Any) -> None:
    for user in ModelBackend().with_perm(HANDLE):
        letters, now = Letter.objects.filter(user=user), timezone.now()
        if address_of(user) and not letters.filter(**UNSENT).select_for_update().values_list("pk"):
            last = letters.aggregate(last=Max("attempted_at"))["last"]
            Letter.objects.create(user=user, due_at=max(now, last + STAFF_PAUSE) if last else now)


@hooks.during(signals.staff_replied)
def after_reply(conversation: Conversation, message: Message) -> None:
    _keep_customer_informed(conversation, message.created_at)


def _has_waited(run: Run) -> bool:
    return bool("talks" in run.input and run.conversation_id and _decided(run=run).exists())


@hooks.during(signals.run_finished, when=_has_waited)
def after_outcome(run: Run) -> None:
    if run.conversation:
        _keep_customer_informed(run.conversation, run.finished_at)


def _decided(**lookups: Any) -> Any:
    ended = Approval.objects.filter(
        approver="staff", outdated=False, status__in=("approved", "rejected", "expired")
    )
    return ended.filter(**lookups)


def _keep_customer_informed(conversation: Conversation, since: Any) -> None:
    """The conversation is locked, so one letter gathers all that comes before it is sent."""
    seconds = conf.MAIL_CUSTOMERS_AFTER_SECONDS
    if seconds is not None and not conversation.letters.filter(**UNSENT).select_for_update().values_list(
        "pk"
    ):
        last = conversation.runs.order_by("-created_at").values_list("input", flat=True).first() or {}
        due_at = timezone.now() + timedelta(seconds=seconds)
        conversation.letters.create(since=since, due_at=due_at, language=last.get("language", ""))


def _send(letter: Letter) -> str:
    site = MailSetting.stored_address()
    with translation.override(letter.language or settings.LANGUAGE_CODE):
        return (
            _to_customer(letter, letter.conversation, site)
            if letter.conversation
            else _to_staff(letter.user, site)
        )


def _to_staff(user: Any, site: str) -> str:
    count = Conversation.objects.filter(held__in=("waiting", "overdue")).count()
    if not (count and user.is_active and user.has_perm(HANDLE) and address_of(user)):
        return _("Not sent: nothing was left to do.")
    subject = (
        ngettext("%d conversation waits for a person", "%d conversations wait for a person", count) % count
    )
    inbox = link_to(site, "admin:steward_handover_changelist")
    return deliver(subject, [_("Answer under Hand-overs in the admin."), inbox], address_of(user))


def _to_customer(letter: Letter, conversation: Conversation, site: str) -> str:
    """Nothing that a model or the customer wrote is in it, since anyone can leave anyone's address."""
    since = max(letter.since, conversation.seen_at or letter.since)
    decided = _decided(run__conversation=conversation, run__finished_at__gte=since).select_related("step")
    replies = conversation.messages.filter(kind=Message.Kind.STAFF, created_at__gte=since).order_by("offset")
    parts = [
        f"{each.label}: {outcome_in_words(each.outcome) or each.get_status_display()}" for each in decided
    ]
    parts += [f"{each.display['author']}:\n{each.content}" for each in replies]
    if not (parts and conversation.address and (conversation.user is None or conversation.user.is_active)):
        return _("Not sent: the customer has seen it, or has no address.")
    closing = [
        _("To answer, open the chat again."),
        link_to(site, "steward:chat-conversation", conversation.pk),
    ]
    return deliver(_("News of your conversation"), [*parts, "\n".join(closing)], conversation.address)


queue = WorkQueue(Letter.objects.select_related("user", "conversation__user"), _send, lane="status", places=2)
