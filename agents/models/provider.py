import os
import re
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from agents.models.money import money_field
from agents.providers import KINDS, Endpoint
from agents.providers.errors import no_usable_key
from tools import secrets
from tools.naming import Named
from tools.plumbing.fields import JSONTextField

# The engine owns these parts of a request body.
RESERVED_PARAMETERS = frozenset({"model", "messages", "input", "instructions", "tools", "stream"})


def kind_choices() -> list[tuple[str, str]]:
    return [(name, kind.label) for name, kind in KINDS.items()]


class Provider(models.Model):
    name = models.CharField(_("name"), max_length=100, unique=True)
    kind = models.CharField(_("kind"), max_length=30, choices=kind_choices, default="compatible")
    base_url = models.CharField(
        _("address"), max_length=500, blank=True, help_text=_("Leave empty for this kind's usual address.")
    )
    encrypted_key = secrets.SecretField(blank=True, editable=False)
    api_key_env = models.CharField(
        _("key from environment variable"),
        max_length=200,
        blank=True,
        validators=[RegexValidator(r"^[A-Za-z_]\w*\Z", _("Give the variable's name, not its value."))],
        help_text=_("The name of a variable that holds the key, instead of storing the key here."),
    )
    # The model that last answered under each name, so that a call can be priced before it is made.
    deployments = JSONTextField(null=True, blank=True, editable=False)
    max_concurrent = models.PositiveIntegerField(
        _("calls at once"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text=_("For all its models and all workers together. Further calls wait. Empty: no limit."),
    )
    # What its recent failures have taught, by model. See `agents.engine.steps.traffic`.
    strain = JSONTextField(null=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("provider")
        verbose_name_plural = _("providers")

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.strain = None  # whoever edits it may have mended it
        # A key goes only to the address that it was entered for.
        stored = Provider.objects.filter(pk=self.pk).first() if self.pk else None
        if stored and stored.address != self.address and stored.encrypted_key == self.encrypted_key:
            self.encrypted_key = ""
            if kwargs.get("update_fields"):
                kwargs["update_fields"] = [*kwargs["update_fields"], "encrypted_key"]
        super().save(*args, **kwargs)
        if stored and stored.address != self.address:
            self.deployments = None
            Provider.objects.filter(pk=self.pk).update(deployments=None)

    def note_deployment(self, name: str, model: str) -> None:
        """Of two notes at once one may be lost, and is then made again by the next call."""
        if model and (self.deployments or {}).get(name) != model:
            unmoved = Provider.objects.filter(pk=self.pk, base_url=self.base_url)
            self.deployments = (unmoved.values_list("deployments", flat=True).first() or {}) | {name: model}
            unmoved.update(deployments=self.deployments)

    def clean(self) -> None:
        if self.kind == "demo" or self.kind not in KINDS:
            return
        try:
            parts = urlsplit(self.address)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        example = KINDS[self.kind].example_url or "https://example.com/v1"
        if not valid:
            raise ValidationError({"base_url": _("Give an address such as %s.") % example})
        if left := {*re.findall("[A-Z]{4,}", example)} & {*re.split("[./:]", self.address)}:
            raise ValidationError({"base_url": _("Replace %s in the address with your own.") % left.pop()})
        if parts.username or parts.password:
            raise ValidationError({"base_url": _("Keep credentials out of the address; use the key.")})

    @property
    def address(self) -> str:
        return self.base_url or (KINDS[self.kind].base_url if self.kind in KINDS else "")

    @property
    def uses_identity(self) -> bool:
        """Whether it signs in with the machine's own cloud credentials."""
        return self.kind in KINDS and KINDS[self.kind].identity is not None

    def set_key(self, key: str) -> None:
        self.encrypted_key = secrets.encrypt(key.strip())

    def endpoint(self, model: str, **options: Any) -> Endpoint:
        """Raises `ProviderError` when the key cannot be had."""
        return Endpoint(self.kind, model, self.name, self.address, self._key(), **options)

    def _key(self) -> str:
        if self.uses_identity:
            return ""
        if self.api_key_env:
            key = os.environ.get(self.api_key_env, "").strip()
            if not key and KINDS[self.kind].needs_key:
                raise no_usable_key(f"The variable {self.api_key_env} is not set.")
            return key
        try:
            return secrets.decrypt(self.encrypted_key)
        except secrets.SecretUnreadable as error:
            raise no_usable_key(str(error)) from None


class Preset(Named, models.Model):
    name_field = "key"

    key = models.SlugField(_("key"), max_length=100, unique=True, help_text=_("How agents refer to it."))
    provider = models.ForeignKey(Provider, models.PROTECT, related_name="presets", verbose_name=_("provider"))
    model = models.CharField(_("model"), max_length=200)
    parameters = JSONTextField(
        _("parameters"),
        default=dict,
        blank=True,
        help_text=_('Sent with every request, for example {"temperature": 0.2}.'),
    )
    max_output_tokens = models.PositiveIntegerField(
        _("longest answer, in tokens"), null=True, blank=True, validators=[MinValueValidator(1)]
    )
    context_window = models.PositiveIntegerField(
        _("context window, in tokens"),
        default=128_000,
        validators=[MinValueValidator(256)],
        help_text=_("Old turns are left out to stay within it."),
    )
    vision = models.BooleanField(_("sees images"), default=True)
    stream = models.BooleanField(_("streams its answers"), default=True)
    fallback = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("fallback"),
        help_text=_("Used when this preset fails."),
    )
    input_price = money_field(_("input price"), null=True, blank=True)
    cached_input_price = money_field(_("cached input price"), null=True, blank=True)
    output_price = money_field(_("output price"), null=True, blank=True)
    active = models.BooleanField(
        _("active"), default=False, help_text=_("Agents that name no preset use the active one.")
    )

    class Meta:
        ordering = ["key"]
        verbose_name = _("preset")
        verbose_name_plural = _("presets")
        constraints = [
            models.UniqueConstraint(
                fields=["active"], condition=models.Q(active=True), name="steward_one_active_preset"
            )
        ]

    def __str__(self) -> str:
        return f"{self.key} ({self.model})"

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Keeps exactly one preset active: the newest choice, else this one."""
        with transaction.atomic():
            others = Preset.objects.filter(active=True).exclude(pk=self.pk)
            if self.active:
                others.update(active=False)
            else:
                self.active = not others.exists()
            super().save(*args, **kwargs)

    def validate_constraints(self, exclude: Any = None) -> None:
        super().validate_constraints({*(exclude or ()), "active"})  # `save` sees to it

    def clean(self) -> None:
        errors: dict[str, Any] = {}
        self.parameters = {} if self.parameters is None else self.parameters
        if not isinstance(self.parameters, dict):
            errors["parameters"] = _("Give a JSON object.")
        elif reserved := RESERVED_PARAMETERS & self.parameters.keys():
            errors["parameters"] = _("Steward sets these itself: %s.") % ", ".join(sorted(reserved))
        if self.pk and self.fallback_id == self.pk:
            errors["fallback"] = _("A preset cannot be its own fallback.")
        if (self.input_price is None) != (self.output_price is None):
            missing = "input_price" if self.input_price is None else "output_price"
            errors[missing] = _("Give both the input and the output price, or neither.")
        if self.max_output_tokens and self.context_window and self.max_output_tokens >= self.context_window:
            errors["max_output_tokens"] = _("This must be less than the context window.")
        if errors:
            raise ValidationError(errors)
