import re
from decimal import Decimal

from django.conf.locale import LANG_INFO
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.due_row import DueRow
from agents.principals import Principal
from tools.naming import Named


def validate_language(code: str) -> None:
    known = {each.partition("-")[0] for each in LANG_INFO}
    if not (re.fullmatch("[a-z]{2,3}(-[A-Za-z]+)*", code) and code.partition("-")[0] in known):
        raise ValidationError(_("Give a language's code, such as en, fr or id."))


class KnowledgeBase(Named, models.Model):
    class Audience(models.TextChoices):
        STAFF = "staff", _("Staff")
        GROUPS = "groups", _("Members of chosen groups")
        USERS = "users", _("Everyone who is signed in")
        VISITORS = "visitors", _("Anyone, signed in or not")

    name = models.CharField(
        _("name"),
        max_length=60,
        unique=True,
        validators=[RegexValidator(r"\A[a-z][a-z0-9_-]*\Z", _("Use lowercase letters, digits, _ and -."))],
        help_text=_("How agents refer to it, such as policies."),
    )
    description = models.TextField(
        _("description"), blank=True, help_text=_("What it holds. This tells an agent when to search.")
    )
    language = models.CharField(
        _("language"),
        max_length=20,
        default="en",
        validators=[validate_language],
        help_text=_("Of its documents, so that “returns” also finds “returned”."),
    )
    audience = models.CharField(_("audience"), max_length=10, choices=Audience, default=Audience.STAFF)
    groups = models.ManyToManyField(
        "auth.Group", blank=True, related_name="steward_knowledge", verbose_name=_("groups")
    )
    embedding_preset = models.ForeignKey(
        "steward.Preset",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="knowledge",
        verbose_name=_("embedding preset"),
        help_text=_(
            "A preset of an embedding model, to find passages by meaning too. It is sent all the text."
        ),
    )
    min_similarity = models.DecimalField(
        _("least similarity"),
        max_digits=3,
        decimal_places=2,
        default=Decimal("0.30"),
        validators=[MinValueValidator(0), MaxValueValidator(1)],
        help_text=_("A passage that has no word of the question must be this close in meaning, from 0 to 1."),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("knowledge base")
        verbose_name_plural = _("knowledge bases")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        preset = self.embedding_preset
        if preset and preset.provider.kind in ("demo", "anthropic", "anthropic_messages"):
            text = _("The provider %s has no embedding models.") % preset.provider
            raise ValidationError({"embedding_preset": text})

    def admits(self, principal: Principal) -> bool:
        groups = [group.name for group in self.groups.all()] if self.audience == "groups" else []
        return principal.is_in(self.audience, groups)


class Indexing(DueRow):
    """All work on one base happens under this row's claim, so nothing in it races."""

    base = models.OneToOneField(KnowledgeBase, models.CASCADE, related_name="indexing")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.base)
