import secrets as random
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.urls import NoReverseMatch, get_script_prefix, reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.features.channels.contract import Vendor
from agents.features.channels.telegram.vendor import Telegram  # noqa: F401 (a subclass is a kind)
from agents.features.channels.whatsapp.vendor import WhatsApp  # noqa: F401
from agents.models import Conversation, Run, Visitor
from agents.models.due_row import DueRow
from tools import secrets
from tools.http.addresses import validate_url
from tools.plumbing.fields import JSONTextField

SECRETS = ("token", "secret", "verify_token")


def kinds() -> list[tuple[str, Any]]:
    return [(kind, vendor.label or kind) for kind, vendor in Vendor.known.items()]


class Channel(models.Model):
    name = models.SlugField(
        _("name"), unique=True, help_text=_("It is part of the address that the vendor is given.")
    )
    kind = models.CharField(_("kind"), max_length=30, choices=kinds)
    agent = models.CharField(_("agent"), max_length=60)
    account = models.CharField(
        _("account"), max_length=100, blank=True, validators=[RegexValidator(r"\A[\w.:@+-]+\Z")]
    )
    token = secrets.SecretField(blank=True)
    secret = secrets.SecretField(blank=True)
    verify_token = secrets.SecretField(blank=True)
    template = models.CharField(_("template"), max_length=512, blank=True)
    template_language = models.CharField(_("language of the template"), max_length=20, blank=True)
    polls = models.BooleanField(_("poll"), default=False)
    site_url = models.CharField(
        _("address of this site"),
        max_length=200,
        blank=True,
        validators=[
            RegexValidator(r"\Ahttps?://[^\s/?#@]+/?\Z", _("Give an address such as https://example.com."))
        ],
        help_text=_("Links to customers start with it. By default, the one that the vendor delivers to."),
    )
    base_url = models.CharField(
        _("address of the vendor's API"),
        max_length=200,
        blank=True,
        validators=[validate_url],
        help_text=_("Leave it empty for the usual one. Changing it clears the token."),
    )
    active = models.BooleanField(_("active"), default=True)

    heard_at = models.DateTimeField(null=True, editable=False)  # the last genuine request
    heard_through = models.CharField(max_length=200, blank=True, editable=False)  # this site's address then
    problem = models.CharField(max_length=300, blank=True, editable=False)  # since then
    polled_until = models.DateTimeField(default=timezone.now, editable=False)  # one worker's lease

    class Meta:
        verbose_name = _("channel")
        verbose_name_plural = _("channels")
        default_permissions = ()  # it holds the site's credentials, so it is for superusers only

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        stored = Channel.objects.filter(pk=self.pk).first()
        if stored and stored.api != self.api and stored.token == self.token:
            self.token = ""  # it goes only to the address that it was entered for
        if not self.verify_token and "verify_token" in self.vendor_class.settings:
            self.verify_token = secrets.encrypt(random.token_urlsafe(18))
        self.problem = ""
        super().save(*args, **kwargs)

    def clean(self) -> None:
        """An export holds no secrets, so a file may leave them out. The admin and the doctor ask for them."""
        vendor, errors = self.vendor_class, dict[str, Any]()
        for name in ("account", "template", "template_language", "polls"):
            if name in vendor.required and not getattr(self, name):
                errors[name] = _("This kind of channel needs it.")
            elif self.kind in Vendor.known and name not in vendor.settings and getattr(self, name):
                errors[name] = _("This kind of channel does not use it.")
        if Channel.objects.filter(pk=self.pk).exclude(kind=self.kind).exists():
            errors["kind"] = _("The kind cannot change, since its senders belong to it. Add another channel.")
        if errors:
            raise ValidationError(errors)

    @property
    def vendor_class(self) -> type[Vendor]:
        return Vendor.known.get(self.kind, Vendor)

    @property
    def api(self) -> str:
        return (self.base_url or self.vendor_class.usual_url).rstrip("/")

    @property
    def missing_secrets(self) -> list[str]:
        return [name for name in SECRETS if name in self.vendor_class.required and not getattr(self, name)]

    def vendor(self) -> Vendor:
        """Raises `SecretUnreadable`."""
        plain = {name: getattr(self, name) for name in ("account", "template", "template_language", "polls")}
        hidden: dict[str, Any] = {name: secrets.decrypt(getattr(self, name)) for name in SECRETS}
        return self.vendor_class(base_url=self.api, address=self.address, **plain, **hidden)

    @property
    def address(self) -> str:
        return self.url("channel", self.name)

    def url(self, route: str, *arguments: Any) -> str:
        try:
            return self.on_site(reverse(f"steward:{route}", args=arguments))
        except NoReverseMatch:  # a host may have left Steward's routes out
            return self.on_site(get_script_prefix())

    def on_site(self, path: str) -> str:
        return (self.site_url or self.heard_through).rstrip("/") + path


class Sender(models.Model):
    """One person on one channel: a visitor, until they link an account."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="senders", db_index=False)
    key = models.CharField(max_length=200)
    address = models.CharField(max_length=200, db_index=True)
    name = models.CharField(max_length=100, blank=True)
    handle = models.CharField(max_length=200, blank=True)
    language = models.CharField(max_length=20, blank=True)
    visitor = models.ForeignKey(Visitor, models.SET_NULL, null=True, related_name="senders")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="steward_senders"
    )
    link_digest = models.CharField(max_length=64, blank=True, db_index=True)
    link_expires_at = models.DateTimeField(null=True)
    heard_at = models.DateTimeField(default=timezone.now)
    written_at = models.DateTimeField(null=True)
    typing_for = JSONTextField(null=True)  # the message that is being answered
    typing_due_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["channel", "key"], name="steward_sender_once")]

    def __str__(self) -> str:
        return " ".join(filter(None, [self.handle or self.address, self.name and f"({self.name})"]))


class Thread(models.Model):
    """Whatever is said in this conversation goes to this sender. Their latest one is the current one."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, related_name="channel_thread")
    sender = models.ForeignKey(Sender, models.CASCADE, related_name="threads")
    is_over = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.conversation_id)


class ChannelUpdate(DueRow):
    """What a vendor delivered. Once handled it is emptied, and stays only so that a repeat is known."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="updates", db_index=False)
    key = models.CharField(max_length=64)
    sender = models.CharField(max_length=200, null=True)  # noqa: DJ001 (none for reports, which take no turns)
    order = models.BigIntegerField(default=0)
    content = JSONTextField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["channel", "key"], name="steward_update_once")]
        indexes = [
            models.Index(
                fields=["channel", "sender"], condition=models.Q(status="pending"), name="steward_update_due"
            )
        ]

    def __str__(self) -> str:
        return self.key


class ChannelMessage(DueRow):
    """One message to a sender. `status` says whether to attempt it, and `fate` what is known of it."""

    class Fate(models.TextChoices):
        QUEUED = "queued", _("Waiting to be sent")
        SENDING = "sending", _("Being sent")  # an attempt that finds this cannot know whether it went
        ACCEPTED = "accepted", _("Accepted by the vendor")
        ARRIVED = "arrived", _("Delivered")
        HELD = "held", _("Held until the customer writes again")
        UNKNOWN = "unknown", _("It may not have been sent")
        FAILED = "failed", _("Not delivered")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    class About(models.TextChoices):
        ANSWER = "answer", _("The agent's answer")
        CARD = "card", _("A confirmation")
        STAFF = "staff", _("A reply by staff")
        NOTICE = "notice", _("A notice")
        TEMPLATE = "template", _("The template")
        CODE = "code", _("A message from a tool")

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="messages", verbose_name=_("channel"))
    sender = models.ForeignKey(Sender, models.CASCADE, related_name="messages", verbose_name=_("to"))
    conversation = models.ForeignKey(Conversation, models.CASCADE, null=True, related_name="channel_messages")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="channel_messages")
    about = models.CharField(_("what"), max_length=10, choices=About)
    text = models.TextField(blank=True)  # in the vendor's format, until it is no longer needed
    buttons = JSONTextField(default=list)
    once = models.CharField(max_length=100, blank=True)  # another with the same is not queued
    fate = models.CharField(_("outcome"), max_length=10, choices=Fate, default=Fate.QUEUED)
    vendor_id = models.CharField(max_length=200, blank=True, db_index=True)

    class Meta:
        verbose_name = _("channel message")
        verbose_name_plural = _("channel messages")
        default_permissions = ()
        indexes = [
            models.Index(
                fields=["sender", "id"], condition=models.Q(status="pending"), name="steward_outgoing_due"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_about_display()}: {self.get_fate_display()}"
