"""A trigger that cannot work stops starting runs, and tells its owner. Its firings wait meanwhile."""

import logging
from datetime import timedelta

from django.core.mail import mail_admins, send_mail
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.accounting.totals import day_of, today
from agents.conf import conf
from agents.features.triggers import checking
from agents.features.triggers.models import Trigger

logger = logging.getLogger("steward.triggers")

TELL_AGAIN = timedelta(minutes=10)  # if the mail did not get through


def pause(trigger: Trigger, cause: str, reason: str) -> None:
    now = timezone.now()
    running = Trigger.objects.filter(pk=trigger.pk, paused="")
    if running.update(paused=cause, pause_reason=reason, paused_at=now, tell_at=now):
        logger.warning("The trigger %s is paused. %s", trigger, reason)


def count(trigger: Trigger, *, failed: bool) -> None:
    own = Trigger.objects.filter(pk=trigger.pk)
    if not failed:
        own.exclude(failures=0).update(failures=0)
    elif own.update(failures=F("failures") + 1) and own.filter(failures__gte=conf.MAX_TRIGGER_FAILURES):
        # Without the error, which may quote a row.
        most = conf.MAX_TRIGGER_FAILURES
        pause(trigger, "failures", ngettext("%d firing failed.", "%d firings failed in a row.", most) % most)


@transaction.atomic
def resume(trigger: Trigger) -> None:
    paused = Trigger.objects.filter(pk=trigger.pk).exclude(paused="")
    if stored := paused.select_for_update(no_key=True).first():
        paused.update(
            paused="", pause_reason="", paused_at=None, tell_at=None, failures=0, next_at=stored.next_time()
        )


def remedy(trigger: Trigger) -> str:
    return {
        "failures": _("Look at its firings, mend the cause, and resume it."),
        "budget": _("It tries again tomorrow. To go on sooner, raise the budget and resume it."),
        "obstacle": _("It goes on by itself once that is mended."),
    }[trigger.paused]


def news(trigger: Trigger) -> str:
    return " ".join([_("The trigger “%s” is paused.") % trigger, trigger.pause_reason, remedy(trigger)])


def look_after() -> None:
    """A chore."""
    for trigger in Trigger.objects.exclude(paused="").select_related("owner", "run_as"):
        if _may_go_on(trigger):
            resume(trigger)
        elif trigger.tell_at:
            _tell(trigger)


def _may_go_on(trigger: Trigger) -> bool:
    if trigger.paused == "budget" and trigger.paused_at:
        return day_of(trigger.paused_at) < today()
    return trigger.paused == "obstacle" and not checking.obstacle(trigger)


def _tell(trigger: Trigger) -> None:
    now, own = timezone.now(), Trigger.objects.filter(pk=trigger.pk, paused_at=trigger.paused_at)
    if not own.filter(tell_at__lte=now).update(tell_at=now + TELL_AGAIN):
        return
    people = [user for user in (trigger.owner, trigger.run_as) if user and user.is_active]
    address = next(filter(None, (getattr(user, user.get_email_field_name(), "") for user in people)), "")
    subject = _("The trigger “%s” is paused") % trigger
    body = "\n\n".join([news(trigger), _("Its firings are under Triggers in the admin.")])
    try:
        if address:
            send_mail(subject, body, None, [address])
        else:
            mail_admins(subject, body)
    except (OSError, ValueError) as error:
        logger.warning("The mail about the trigger %s did not get through: %s", trigger, error)
    else:
        own.update(tell_at=None)
