from collections.abc import Iterator
from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.feature import Feature
from agents.features.mail import sending
from agents.features.mail.models import Mail
from agents.links import link
from agents.reports.notices import Notice
from agents.retention.purging import Rule, delete
from agents.services.access import Actor

KEEP_MAILS = timedelta(days=30)


def notices(request: HttpRequest) -> Iterator[Notice]:
    attempted = Mail.objects.exclude(result="").order_by("-attempted_at")
    last = attempted.first() if Actor(request.user).is_unrestricted else None
    if last and last.status != "delivered":
        text = _("Mail to approvers is not getting through: %s") % last.result
        yield Notice(
            "failed", text, link(request, "admin:steward_mailsetting_changelist"), str(_("See the mails"))
        )


def retention() -> Iterator[Rule]:
    yield Rule("Mails to approvers", Mail.objects.filter(created_at__lt=timezone.now() - KEEP_MAILS), delete)


feature = Feature(
    index={"activity": {"MailSetting": _("Tell staff when an action waits for them.")}},
    notices=notices,
    chores={sending.gather: 5, sending.queue.start_due: 2},
    retention=retention,
)
