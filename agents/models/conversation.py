import uuid
from typing import Any

from django.conf import settings
from django.core.files.storage import Storage, storages
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.conf import conf
from agents.models.visitor import Visitor
from tools.plumbing.fields import JSONTextField


class Conversation(models.Model):
    class Held(models.TextChoices):
        """The agent is silent while staff hold the conversation."""

        NO = ""
        WAITING = "waiting"  # for one of them
        OVERDUE = "overdue"  # still waiting, and its owner has been told that nobody came
        CLAIMED = "claimed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="steward_conversations",
        verbose_name=_("user"),
    )
    # A row with neither a user nor a visitor is the site's, so a visitor can never be taken from one.
    visitor = models.ForeignKey(Visitor, models.PROTECT, null=True, related_name="conversations")
    agent = models.CharField(_("agent"), max_length=60)
    title = models.CharField(_("title"), max_length=200, blank=True)
    untrusted = models.CharField(max_length=200, blank=True)  # as on a run
    loaded_groups = JSONTextField(default=list)  # the on-demand tool groups that the model has asked for
    has_line = models.BooleanField(default=False, db_default=False)  # some of its runs are next or aside
    held = models.CharField(max_length=10, blank=True, choices=Held, default="", db_default="")
    email = models.EmailField(blank=True, default="", db_default="")  # where its owner asked to be written to
    seen_at = models.DateTimeField(null=True)  # when its owner last fetched news of it
    created_at = models.DateTimeField(_("started"), default=timezone.now)
    updated_at = models.DateTimeField(_("last message"), default=timezone.now, db_index=True)

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")
        default_permissions = ()  # it is its user's alone
        indexes = [models.Index(fields=["user", "-updated_at"], name="steward_conversation_user")]

    def __str__(self) -> str:
        return self.title or str(self.id)

    @property
    def address(self) -> str:
        return self.email or (getattr(self.user, self.user.get_email_field_name(), "") if self.user else "")


class Message(models.Model):
    class Kind(models.TextChoices):
        """The others begin a turn of their own, which nobody can replace."""

        OF_A_RUN = ""
        STAFF = "staff"  # a reply by a person, whom `display` names
        EVENT = "event"  # a note for the model, which `display` names for people
        OUTCOME = "outcome"  # the same, about the calls of a run that had stepped aside

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages", db_index=False)
    run = models.ForeignKey("steward.Run", models.SET_NULL, null=True, related_name="messages")
    role = models.CharField(max_length=10)
    kind = models.CharField(max_length=10, blank=True, choices=Kind, default="", db_default="")
    content = models.TextField(blank=True)
    extra = JSONTextField(default=dict)  # the rest of the neutral message: calls, reasoning, attachments
    display = JSONTextField(default=dict)  # for people, never sent: a tool's label and status, an error
    internal = models.BooleanField(default=False)  # written by code for the model, so not shown
    # An outsider wrote it, though it is sent as the user's. It is kept here because messages outlive runs.
    untrusted = models.BooleanField(default=False, db_default=False)
    # How many messages and estimated tokens precede it, so that trimming reads only what it keeps.
    position = models.PositiveIntegerField()
    offset = models.PositiveBigIntegerField()
    tokens = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["conversation", "offset"], name="steward_message_order")
        ]

    def __str__(self) -> str:
        return f"{self.role}: {self.content[:50]}"

    def as_sent(self) -> dict[str, Any]:
        """In the neutral form that the providers take."""
        return {"role": self.role, "content": self.content, **self.extra}


def attachment_storage() -> Storage:
    return storages[conf.STORAGE]


def attachment_path(attachment: Any, name: str) -> str:
    # No part of the user's file name, so no web server would serve it as HTML or let it be guessed.
    return f"steward/attachments/{uuid.uuid4().hex}"


class Attachment(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="steward_attachments"
    )
    visitor = models.ForeignKey(Visitor, models.CASCADE, null=True, related_name="attachments")
    name = models.CharField(max_length=255)
    media_type = models.CharField(max_length=100)
    size = models.PositiveIntegerField()
    file = models.FileField(storage=attachment_storage, upload_to=attachment_path)
    text = models.TextField(blank=True)
    text_size = models.PositiveIntegerField(default=0, db_default=0)  # in bytes, for its owner's quota
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")
