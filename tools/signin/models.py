"""A sign-in that an administrator describes, and what Steward obtains with it."""

from typing import Any
from urllib.parse import parse_qsl

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models, router, transaction
from django.utils.translation import gettext_lazy as _

from tools.http import AddressRefused
from tools.http.addresses import check_secure_url
from tools.plumbing import jsontext
from tools.plumbing.fields import JSONTextField
from tools.secrets import SecretField

# Where the client's secret goes, or a token that it buys.
_DESTINATIONS = ("url", "issuer", "token_url", "revocation_url")
_OWN_PARAMETERS = {
    *("client_id", "client_secret", "code", "code_challenge", "code_challenge_method", "code_verifier"),
    *("grant_type", "redirect_uri", "refresh_token", "response_mode", "response_type", "scope", "state"),
}


def validate_secure_url(url: str) -> None:
    try:
        check_secure_url(url)
    except AddressRefused as error:
        raise ValidationError(str(error)) from None


def validate_parameters(text: str) -> None:
    try:
        names = {name for name, _value in parse_qsl(text, strict_parsing=True)}
    except ValueError:
        raise ValidationError(_("Write them as name=value, joined by &.")) from None
    if own := names & _OWN_PARAMETERS:
        raise ValidationError(_("Steward sets %s itself.") % ", ".join(sorted(own)))


def _address(label: Any, help_text: Any, blank: bool = True) -> Any:
    return models.CharField(
        label, max_length=2000, blank=blank, validators=[validate_secure_url], help_text=help_text
    )


class SignIn(models.Model):
    name = models.SlugField(
        _("name"), unique=True, help_text=_("For example crm. It is part of the redirect address.")
    )
    label = models.CharField(
        _("label"), max_length=100, blank=True, help_text=_("What users know the service as.")
    )
    flow = models.CharField(
        _("whose account"),
        max_length=20,
        choices=[
            ("authorization_code", _("Each user connects their own")),
            ("client_credentials", _("The site's own (client credentials)")),
        ],
    )
    url = _address(
        _("address of the service"),
        _("An MCP server's address, or how an API's addresses begin. Tokens go nowhere else."),
        blank=False,
    )
    issuer = _address(_("issuer"), _("The authorization server, if it publishes its addresses."))
    authorization_url = _address(_("authorization address"), _("Where users log in and agree."))
    token_url = _address(_("token address"), _("Give this instead of an issuer that publishes nothing."))
    revocation_url = _address(_("revocation address"), _("Told when a user disconnects. Optional."))
    client_id = models.CharField(_("client id"), max_length=500, blank=True)
    client_secret = SecretField(_("client secret"), blank=True)
    client_authentication = models.CharField(
        _("the secret goes in"),
        max_length=20,
        default="client_secret_basic",
        choices=[("client_secret_basic", _("A header")), ("client_secret_post", _("The request's body"))],
    )
    scopes = models.CharField(
        _("scopes"),
        max_length=2000,
        blank=True,
        help_text=_("With spaces between them. Leave it empty to ask for those that the service names."),
    )
    parameters = models.CharField(
        _("further parameters"),
        max_length=2000,
        blank=True,
        validators=[validate_parameters],
        help_text=_("If the service wants any, for example access_type=offline&prompt=consent"),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("sign-in")
        verbose_name_plural = _("sign-ins")

    def __str__(self) -> str:
        return self.label or self.name

    def save(self, **options: Any) -> None:
        """A secret belongs to the addresses it was entered for, and a token to the settings that got it."""
        database = options.get("using") or router.db_for_write(SignIn, instance=self)
        this = SignIn.objects.using(database)
        with transaction.atomic(using=database):
            before = this.select_for_update().filter(pk=self.pk).first()
            super().save(**options)
            if before is None:
                return
            after = this.get(pk=self.pk)
            has_moved = any(getattr(before, name) != getattr(after, name) for name in _DESTINATIONS)
            if has_moved and before.client_secret == after.client_secret:
                self.client_secret = ""
                this.filter(pk=self.pk).update(client_secret="")
            self.registrations.exclude(edition=after.edition).delete()
            if before.client_secret != after.client_secret:  # so that a wrong one shows at once
                self.accounts.filter(user=None).delete()

    def clean(self) -> None:
        errors = {}
        if self.issuer and self.token_url:
            errors["issuer"] = _("Give either the issuer or the addresses.")
        if not self.token_url and (self.authorization_url or self.revocation_url):
            errors["token_url"] = _("Give this address too, or clear the others to have them looked up.")
        if self.token_url and self.is_personal and not self.authorization_url:
            errors["authorization_url"] = _("Give the address at which users log in.")
        if not self.client_id and (self.token_url or self.flow == "client_credentials"):
            errors["client_id"] = _("Register this site with the service, and enter the id that it gives.")
        if self.client_id and not (self.issuer or self.token_url):
            # Otherwise the service could name any server, which would then be sent the client's secret.
            errors["issuer"] = _("Say where the client is registered: give the issuer or the token address.")
        if errors:
            raise ValidationError(errors)

    @property
    def is_personal(self) -> bool:
        return self.flow == "authorization_code"

    @property
    def edition(self) -> str:
        """Changes with everything that decides what a token is good for, and where it is sent."""
        names = (*_DESTINATIONS, "authorization_url", "flow", "client_id", "scopes", "parameters")
        return jsontext.digest([getattr(self, name) for name in names])

    def current_accounts(self) -> "models.QuerySet[Account]":
        """Even a change that bypassed `save` leaves out the tokens from before it."""
        return self.accounts.filter(registration__edition=self.edition).select_related("registration")


class Registration(models.Model):
    """The authorization server as it was found. It is kept, so that a service cannot divert tokens later."""

    sign_in = models.ForeignKey(SignIn, models.CASCADE, related_name="registrations")
    edition = models.CharField(max_length=64)
    redirect_uri = models.TextField(blank=True)
    server = JSONTextField()  # a `discovery.Server`
    # These three only where Steward registered itself.
    client_id = models.TextField(blank=True)
    client_secret = SecretField(blank=True)
    client_authentication = models.CharField(max_length=20, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.sign_in)


class Account(models.Model):
    """The tokens of one user, or without a user those of the site."""

    sign_in = models.ForeignKey(SignIn, models.CASCADE, related_name="accounts")
    registration = models.ForeignKey(Registration, models.CASCADE, related_name="accounts")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="steward_accounts"
    )
    access_token = SecretField(blank=True)
    refresh_token = SecretField(blank=True)
    renew_at = models.DateTimeField(null=True)
    renewals = models.PositiveIntegerField(default=0)
    claimed_until = models.DateTimeField(null=True)  # by whoever is renewing it
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()
        verbose_name = _("connected account")
        verbose_name_plural = _("connected accounts")
        constraints = [
            models.UniqueConstraint(fields=["sign_in", "user"], name="steward_account_of_user"),
            models.UniqueConstraint(
                fields=["sign_in"], condition=models.Q(user=None), name="steward_account_of_site"
            ),
        ]

    def __str__(self) -> str:
        return str(self.sign_in)


class PendingConnection(models.Model):
    """A user has been sent to the authorization server, and has not come back yet."""

    state = models.CharField(max_length=64, unique=True)  # a digest
    registration = models.ForeignKey(Registration, models.CASCADE, related_name="pending")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="steward_pending_connections"
    )
    verifier = SecretField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.registration)
