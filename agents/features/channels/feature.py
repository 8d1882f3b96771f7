from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents import hooks, signals
from agents.feature import Feature
from agents.features.channels import handling, receiving, sending, telling, troubles, typing_sign
from agents.features.channels.models import Channel, ChannelMessage, ChannelUpdate, Sender
from agents.models import Run
from agents.retention.purging import Rule, cutoff_within, delete
from agents.services.configuration.references import AGENT, Reference
from agents.transfer.sections import Section

KEEP_UPDATES = timedelta(days=14)  # twice as long as WhatsApp delivers one again
KEEP_MESSAGES = timedelta(days=30)


@hooks.after(signals.run_finished)
@hooks.after(signals.approval_requested)
def send_at_once(run: Run, **arguments: Any) -> None:
    if run.via == telling.VIA:
        sending.queue.start_here()


def retention() -> Iterator[Rule]:
    now, before = timezone.now(), cutoff_within(KEEP_MESSAGES)
    yield Rule(
        "Updates from channels", ChannelUpdate.objects.filter(created_at__lt=now - KEEP_UPDATES), delete
    )
    old = ChannelMessage.objects.filter(
        Q(run=None) | Q(run__finished_at__isnull=False), created_at__lt=before
    )
    yield Rule("Messages to channels", ChannelMessage.objects.filter(pk__in=old.values("pk")), delete)
    idle = Sender.objects.filter(user=None, threads=None, messages=None, heard_at__lt=before)
    yield Rule("Senders who left nothing", Sender.objects.filter(pk__in=idle.values("pk")), delete, 84)


feature = Feature(
    index={
        "programs": {"Channel": _("Let customers write to an agent on WhatsApp or Telegram.")},
        "activity": {"ChannelMessage": _("Whether messages reached customers on WhatsApp and Telegram.")},
    },
    notices=troubles.notices,
    remarks=troubles.remarks,
    panel=troubles.deliveries,
    routes="agents.features.channels.urls",
    checks={"Channels": troubles.check},
    sections=[Section("channels", Channel)],
    references=[Reference(Channel, "agent", AGENT, essential=True)],
    origins=[telling.VIA],
    chores={
        handling.queue.start_due: 0.5,
        sending.queue.start_due: 0.5,
        receiving.start_polling: 0.5,
        typing_sign.renew: 0.5,
    },
    retention=retention,
    forget_user=lambda user: Sender.objects.filter(user=user.pk).delete(),
)
