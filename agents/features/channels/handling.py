"""Deals with each stored update once, and with one sender's in order."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import engine, languages
from agents.definitions import catalog
from agents.engine import NotDone, WorkQueue
from agents.errors import NotFound, StewardError, Throttled
from agents.features.channels import commands, linking, outbox, sending, typing_sign
from agents.features.channels.contract import File, Incoming, NotSent, Report, Span
from agents.features.channels.models import ChannelUpdate, Sender
from agents.features.channels.telling import VIA
from agents.models import Attachment
from agents.services.access import usable_agent, visitors
from agents.services.runs import approvals
from agents.services.runs.starting import RunRequest, start_run
from tools.plumbing.connections import is_outage

logger = logging.getLogger("steward.channels")

PLACES = 8  # senders at once, for one channel in one process
ATTEMPTS = 4  # after these the sender is told, so that their later messages are not held up for a day
REPORT_PATIENCE = timedelta(seconds=30)  # it can come before the reply that gives the message its id


def _attempt(update: ChannelUpdate) -> str:
    if update.sender is None:
        is_known = sending.take_report(update.channel, Report(**update.content))
        if not is_known and timezone.now() < update.created_at + REPORT_PATIENCE:
            raise NotDone("No such message.")
        with _finishing(update):
            return ""
    given = update.content
    message = Incoming(**given | {"file": given["file"] and File(*given["file"])})
    sender = _sender_of(update, message)
    with languages.chosen(sender.language):
        try:
            Handling(update, sender, message).handle()
        except NotDone:
            raise
        except Exception as error:
            if update.attempts < ATTEMPTS or is_outage(error):
                raise
            logger.exception("A message on the channel %s could not be handled.", update.channel)
            with _finishing(update):
                outbox.put(sender, _("Something went wrong with your message. Please send it again."))
    sending.queue.start_here()
    return ""


@contextmanager
def _finishing(update: ChannelUpdate) -> Iterator[None]:
    """What the block does commits with the update's end, and only while this attempt has it."""
    with transaction.atomic():
        if not queue.renew(update):
            raise NotDone("Another worker has it.")
        yield
        ChannelUpdate.objects.filter(pk=update.pk).update(status="delivered", content=None)


@transaction.atomic
def _sender_of(update: ChannelUpdate, message: Incoming) -> Sender:
    facts = {
        "address": (message.address or message.sender)[:200],
        "name": " ".join(message.name.split())[:100],
        "handle": message.handle[:200],
        "language": message.language[:20],
        "heard_at": update.created_at,
    }
    sender, _created = update.channel.senders.get_or_create(key=update.sender, defaults=facts)
    Sender.objects.filter(pk=sender.pk).update(**facts)
    vars(sender).update(facts)
    sending.release_held(sender)
    return sender


class Handling:
    def __init__(self, update: ChannelUpdate, sender: Sender, message: Incoming) -> None:
        self.update, self.sender, self.message = update, sender, message
        self.channel, self.actor = update.channel, linking.actor_for(sender)

    def handle(self) -> None:
        message = self.message
        try:
            if message.pressed:
                self._press()
            elif command := commands.named_in(message.text):
                with self._finishing():
                    # Linking is the way past the limit, so one address at a time is free.
                    if command is not commands.link or linking.is_invited(self.sender):
                        visitors.count_message(self.actor)
                    command(self.sender, self.actor)
            elif message.file or message.text.strip():
                self._ask()
            else:
                self._refuse(
                    _("I can read text, photos and documents, but not this. Please write it instead.")
                )
        except Throttled as refusal:
            if refusal.code != "visitor_limit":
                raise NotDone(refusal.message, after=refusal.retry_after) from None
            self._refuse(refusal.message)
        except StewardError as refusal:
            needs_account = refusal.code == "login_required" or (
                refusal.code == "agent_not_found" and self._has_agent()
            )
            text = (
                _("This chat is not available at the moment.")
                if refusal.code == "agent_not_found"
                else refusal.message
            )
            self._refuse(text, invite=needs_account and bool(self.actor.principal.visitor))

    @contextmanager
    def _finishing(self) -> Iterator[None]:
        with _finishing(self.update):
            if linking.actor_for(self.sender).principal.identity != self.actor.principal.identity:
                raise NotDone("The account was linked or unlinked meanwhile.", after=0)
            yield

    def _refuse(self, text: str, *, invite: bool = False) -> None:
        """A refusal counts as a message, and past the limit there is only one an hour."""
        with self._finishing():
            try:
                visitors.count_message(self.actor)
            except Throttled as limit:
                words = [Span(f"{limit.message}\n"), Span("/link")]
                outbox.put(self.sender, words, once=f"limit {timezone.now():%Y-%m-%d %H}")
            else:
                reason = [Span(f"{text}\n")] if self.message.file or not invite else []
                outbox.put(self.sender, [*reason, *(linking.invitation(self.sender) if invite else ())])

    def _has_agent(self) -> bool:
        with suppress(NotFound):
            return bool(catalog.find(self.channel.agent))
        return False

    def _ask(self) -> None:
        sender, current = self.sender, commands.current_conversation(self.sender, self.actor)
        is_held = bool(current and current.held)
        if not is_held:
            usable_agent(self.actor, self.channel.agent)
            typing_sign.show(self.channel, self.message)
        with engine.no_stray_uploads():
            files = [self._fetch(self.message.file)] if self.message.file else []
            with self._finishing():
                current = commands.current_conversation(sender, self.actor)
                request = RunRequest(
                    agent=self.channel.agent,
                    message=self.message.text,
                    conversation=current,
                    attachments=files,
                    may_queue=True,
                    via=VIA,
                )
                run = start_run(self.actor, request)
                if current is None:
                    sender.threads.create(conversation_id=str(run.conversation_id))
                typing_sign.keep_up(sender, self.message)

    def _fetch(self, file: File) -> Attachment:
        visitors.check_uploads(self.actor, [ContentFile(b"")])  # before anything is downloaded
        try:
            with sending.calling():
                content = ContentFile(self.channel.vendor().download(file), name=file.name)
        except NotSent as failure:
            if (failure.retry or failure.may_have_gone) and self.update.attempts < ATTEMPTS - 1:
                raise NotDone(str(failure), after=failure.after) from None
            logger.warning("A file on the channel %s could not be fetched: %s", self.channel, failure)
            raise NotFound("file_not_found", _("I could not fetch that file. It may be too large.")) from None
        queue.renew(self.update)
        visitors.check_uploads(self.actor, [content])
        return engine.gather_files(self.actor.user, [content])[0]

    def _press(self) -> None:
        """A client can send any data, so only that of a button that this sender was given counts."""
        choice, _gap, key = self.message.pressed.partition(" ")
        cards = self.sender.messages.filter(about="card", once=key[:100]).exclude(buttons=[])
        is_taken = False
        if choice in ("yes", "no") and cards.exists():
            with suppress(StewardError):  # it has been decided, or is no longer theirs
                is_taken = bool(approvals.decide(self.actor, key, approve=choice == "yes"))
        with suppress(NotSent), sending.calling():
            self.channel.vendor().acknowledge(self.message)
        if not is_taken:
            self._refuse(_("This button no longer works: it has been decided, or the details have changed."))
            return
        with _finishing(self.update):
            typing_sign.keep_up(self.sender, self.message)


_is_before = Q(order__lt=OuterRef("order")) | Q(order=OuterRef("order"), pk__lt=OuterRef("pk"))
_earlier = ChannelUpdate.objects.filter(
    _is_before, channel=OuterRef("channel"), sender=OuterRef("sender"), status="pending"
)
_due = ChannelUpdate.objects.filter(~Exists(_earlier), channel__active=True).select_related("channel")
queue = WorkQueue(_due, _attempt, lane="channel", places=PLACES)
