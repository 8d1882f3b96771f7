import base64
import hashlib
import secrets

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.agent import validate_texts
from tools.plumbing.fields import JSONTextField

SCOPES = {
    "run": _("Start runs, read one's own and confirm their actions"),
    "approve": _("Decide staff approvals"),
    "handover": _("Answer conversations that were handed over"),
    "logs": _("Read everyone's runs and usage"),
    "configure": _("Create and edit agents"),
    "all": _("Everything that the user may do"),
}


def default_scopes() -> list[str]:
    return ["run"]


class ApiKey(models.Model):
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="steward_keys", verbose_name=_("user")
    )
    name = models.CharField(_("name"), max_length=100, blank=True)
    prefix = models.CharField(_("starts with"), max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = JSONTextField(_("scopes"), default=default_scopes, validators=[validate_texts])
    agents = JSONTextField(
        _("agents"),
        default=list,
        blank=True,
        validators=[validate_texts],
        help_text=_("Choose none to allow every agent that the user may use."),
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)
    last_used_at = models.DateTimeField(_("last used"), null=True, editable=False)

    class Meta:
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")

    def __str__(self) -> str:
        return f"{self.name} {self.prefix}…".strip()

    @staticmethod
    def digest_of(secret: str) -> str:
        # The secret is random and long, so a fast hash is as safe as a slow one.
        return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

    @staticmethod
    def write_secret(random: bytes) -> str:
        return f"stw_{base64.urlsafe_b64encode(random).decode().rstrip('=')}"

    def generate(self, secret: str = "") -> str:
        secret = secret or self.write_secret(secrets.token_bytes(32))
        self.prefix, self.digest = secret[:10], self.digest_of(secret)
        return secret

    @property
    def is_valid(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > timezone.now())
