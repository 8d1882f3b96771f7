from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.feature import Feature
from agents.features.mail import letters, sending
from agents.features.mail.models import Letter, Mail, MailSetting
from agents.links import link
from agents.reports.notices import Notice
from agents.retention.purging import Rule, delete
from agents.services.access import Actor

KEEP_MAILS = timedelta(days=30)


def notices(request: HttpRequest) -> Iterator[Notice]:
    texts: dict[Any, Any] = {
        Mail: _("Mail to approvers is not getting through: %s"),
        Letter: _("Mail about conversations is not getting through: %s"),
    }
    for model, text in texts.items() if Actor(request.user).is_unrestricted else ():
        last = model.objects.exclude(result="").order_by("-attempted_at").first()
        if last and last.status != "delivered":
            address = link(request, "admin:steward_mailsetting_changelist") if model is Mail else ""
            yield Notice("failed", text % last.result, address, str(_("See the mails")))


def retention() -> Iterator[Rule]:
    yield Rule("Mails to approvers", Mail.objects.filter(created_at__lt=timezone.now() - KEEP_MAILS), delete)
    yield Rule(
        "Mails about conversations", Letter.objects.filter(created_at__lt=timezone.now() - KEEP_MAILS), delete
    )


feature = Feature(
    index={"activity": {"MailSetting": _("Tell staff when an action waits for them.")}},
    notices=notices,
    site_address=MailSetting.stored_address,
    chores={sending.gather: 5, sending.queue.start_due: 2, letters.queue.start_due: 2},
    retention=retention,
)
