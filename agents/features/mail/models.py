from django.conf import settings
from django.core.validators import MaxValueValidator, RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Approval, Conversation, Step
from agents.models.due_row import DueRow


class MailSetting(models.Model):
    """There is one row at most."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    active = models.BooleanField(
        _("send mail"),
        default=False,
        help_text=_("To everyone with an email address who may decide an action, or settle its outcome."),
    )
    site_address = models.CharField(
        _("address of this site"),
        max_length=200,
        validators=[
            RegexValidator(
                r"^https?://[^\s/?#@]+[^\s?#]*\Z", _("Give an address such as https://example.com/.")
            )
        ],
        help_text=_("Links start with it, also in mail about hand-overs and to customers."),
    )
    pause_minutes = models.PositiveSmallIntegerField(
        _("minutes between mails"),
        default=10,
        validators=[MaxValueValidator(720)],
        help_text=_(
            "The first mail goes at once. Whatever follows within this time is gathered in the next."
        ),
    )

    class Meta:
        verbose_name = verbose_name_plural = _("mail to approvers")
        default_permissions = ()  # its links could lead anywhere, so it is for superusers only
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="steward_one_mail_setting")]

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    @classmethod
    def stored_address(cls) -> str:
        return cls.objects.values_list("site_address", flat=True).first() or ""


class Mail(DueRow):
    """It holds no text: it is written when it is sent, about what still waits for its user."""

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="steward_mails",
        verbose_name=_("to"),
    )

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["due_at"], condition=models.Q(status="pending"), name="steward_mail_due")
        ]

    def __str__(self) -> str:
        return f"Mail {self.pk}"


class Mention(models.Model):
    """Marks an approval or an unknown outcome whose mails are on their way."""

    approval = models.OneToOneField(Approval, models.CASCADE, null=True, related_name="mention")
    step = models.OneToOneField(Step, models.CASCADE, null=True, related_name="mention")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Mention {self.pk}"


class Letter(DueRow):
    """News of conversations. It holds no text: it is written when it is sent, about what is still news."""

    # To the owner of this conversation, about all since then; or else to this member of staff.
    conversation = models.ForeignKey(Conversation, models.CASCADE, null=True, related_name="letters")
    since = models.DateTimeField(default=timezone.now)
    language = models.CharField(max_length=20, blank=True)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="steward_letters"
    )

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["due_at"], condition=models.Q(status="pending"), name="steward_letter_due")
        ]

    def __str__(self) -> str:
        return f"Letter {self.pk}"
