"""Finds who should hear of what is waiting, and writes to them.

It reads the inbox and no event, so whatever waits is mailed about, however it came to be there.
"""

from datetime import timedelta
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Max, QuerySet
from django.urls import NoReverseMatch, reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.engine import NotDone, WorkQueue
from agents.features.mail.models import Mail, MailSetting, Mention
from agents.models import Approval, Step
from agents.services.access import APPROVE, Actor
from agents.services.runs.approvals import decidable
from agents.services.runs.outcomes import settleable, unknown_outcomes

BATCH = 500
MOST_LINES = 20


def gather() -> None:
    """Give everyone who may deal with something new a mail to come, unless they have one."""
    active = MailSetting.objects.filter(active=True)
    approvals = _pending().filter(mention=None).values_list("pk", flat=True)[:BATCH]
    steps = unknown_outcomes().filter(mention=None).values_list("pk", flat=True)[:BATCH]
    if not (active.exists() and (approvals.exists() or steps.exists())):
        return
    with transaction.atomic():
        for setting in active.select_for_update():  # one worker at a time
            new = Approval.objects.filter(pk__in=list(approvals)), Step.objects.filter(pk__in=list(steps))
            for user in ModelBackend().with_perm(APPROVE):
                if address_of(user) and any(rows.exists() for rows in _waiting_for(user, *new)):
                    _schedule(user, timedelta(minutes=setting.pause_minutes))
            Mention.objects.bulk_create(
                [*(Mention(approval_id=pk) for pk in approvals), *(Mention(step_id=pk) for pk in steps)]
            )


def _schedule(user: Any, pause: timedelta) -> None:
    mails, now = Mail.objects.filter(user=user), timezone.now()
    # The lock keeps it from being written before this commits. One that is being sent may be too early.
    if not mails.filter(status="pending", attempts=0).select_for_update().values_list("pk"):
        last = mails.aggregate(last=Max("attempted_at"))["last"]
        Mail.objects.create(user=user, due_at=max(now, last + pause) if last else now)


def _send(mail: Mail) -> str:
    setting, user = MailSetting.objects.filter(active=True).first(), mail.user
    if not (setting and user and user.is_active and address_of(user)):
        return _("Not sent: mail is off, or the user is gone.")
    approvals, steps = _waiting_for(user, _pending(), unknown_outcomes())
    count = approvals.count() + steps.count()
    if not count:
        return _("Not sent: nothing was left to do.")
    # Arguments and messages stay out, because a mailbox is not under the site's retention.
    site = setting.site_address
    inbox = link_to(site, "admin:steward_approval_changelist") if user.is_staff else ""
    lines = [
        _("%(label)s needs approval.") % {"label": each.label}
        + f"\n{link_to(site, 'steward:approval', each.pk) or inbox}"
        for each in approvals.order_by("created_at")[:MOST_LINES]
    ]
    lines += [
        _("Nobody knows whether %(label)s was done.") % {"label": each.label}
        + (inbox and f"\n{inbox}?tab=unknown")
        for each in steps.order_by("started_at")[:MOST_LINES]
    ]
    if count > len(lines):
        lines.append(_("And %d more.") % (count - len(lines)) + f"\n{inbox}")
    subject = ngettext("%d action waits for you", "%d actions wait for you", count) % count
    return deliver(subject, lines, address_of(user))


def deliver(subject: str, paragraphs: list[str], address: str) -> str:
    try:
        send_mail(subject, "\n\n".join(paragraphs).strip(), None, [address])
    except (OSError, ValueError) as error:
        raise NotDone(f"{type(error).__name__}: {error}") from None
    return subject


def _pending() -> QuerySet[Approval]:
    return Approval.objects.filter(status="pending", approver="staff")


def _waiting_for(
    user: Any, approvals: QuerySet[Approval], steps: QuerySet[Step]
) -> tuple[QuerySet[Any], ...]:
    actor = Actor(user)
    return decidable(actor, approvals), settleable(actor, steps)


def address_of(user: Any) -> str:
    return getattr(user, user.get_email_field_name(), "") or ""


def link_to(site: str, route: str, *arguments: Any) -> str:
    try:
        return site and site.rstrip("/") + reverse(route, args=arguments)
    except NoReverseMatch:  # a host may have left that page out
        return ""


queue = WorkQueue(Mail.objects.select_related("user"), _send, lane="status", places=2)  # one lane for all
