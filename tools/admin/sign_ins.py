from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import NoReverseMatch, reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from tools import secrets
from tools.admin.base import SuperuserWrites
from tools.admin.secret_fields import SecretFormField
from tools.admin.stale_forms import RefusesStaleForms
from tools.signin.models import Registration, SignIn

SECRET_INPUTS = ("new_client_secret", "remove_secret")


def ask_to_connect(sign_in: int, label: str) -> str:
    text = _("The tools are listed with your own %s account. Connect it, and then refresh them.") % label
    page = _address("connection", sign_in)
    return format_html('{} <a href="{}">{}</a>', text, page, _("Connect")) if page else text


def _address(route: str, argument: Any) -> str:
    """The users' pages are served with the chat, which a site may have left out."""
    try:
        return reverse(f"steward:{route}", args=[argument])
    except NoReverseMatch:
        return ""


class SignInForm(forms.ModelForm):
    new_client_secret = SecretFormField(
        r"^[ -~]*\Z",
        label=_("Client secret"),
        help_text=_("Stored encrypted and never shown. Leave it empty to keep it."),
        hint=_("Enter the secret again only to change it."),
        invalid=_("A client secret has only plain ASCII characters."),
    )
    remove_secret = forms.BooleanField(label=_("Remove the stored secret"), required=False)

    def save(self, commit: bool = True) -> Any:
        if self.cleaned_data["new_client_secret"] or self.cleaned_data["remove_secret"]:
            self.instance.client_secret = secrets.encrypt(self.cleaned_data["new_client_secret"])
        return super().save(commit)


@admin.register(SignIn)
class SignInAdmin(SuperuserWrites, RefusesStaleForms):
    form = SignInForm
    actions = ["start_afresh"]
    list_display = ["name", "label", "flow", "url", "connected"]
    readonly_fields = ["stored_secret", "found"]
    search_fields = ["name", "label", "url"]

    class Media:
        css = {"all": ["steward/admin/remote-sources.css"]}

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        may_edit = self.has_change_permission(request, obj)
        changes = _(
            "Changing an address, the client id, the scopes or the parameters disconnects every account. "
            "A changed address also clears the secret."
        )
        client = _("Leave this empty for an MCP server that lets clients register themselves.")
        if callback := _address("connection-callback", obj.name if obj and not request.POST else "NAME"):
            text = _("Where users connect their accounts, register this redirect address: %s")
            client = format_html("{} {}", client, text % request.build_absolute_uri(callback))  # type: ignore[assignment]
        return [
            (None, {"fields": ["name", "label", "flow", "url"], "description": changes if obj else ""}),
            (
                _("Authorization server"),
                {
                    "fields": ["issuer", "authorization_url", "token_url", "revocation_url", "found"],
                    "description": _("Leave this empty to have the service name it, as MCP servers do."),
                },
            ),
            (
                _("Client"),
                {
                    "fields": [
                        *("client_id", "stored_secret", *(SECRET_INPUTS if may_edit else ())),
                        *("client_authentication", "scopes", "parameters"),
                    ],
                    "description": client,
                },
            ),
        ]

    @method_decorator([sensitive_post_parameters(), sensitive_variables()])
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().changeform_view(request, *args, **kwargs)

    def get_queryset(self, request: HttpRequest) -> QuerySet[SignIn]:
        users = Count("accounts", filter=Q(accounts__user__isnull=False))
        return super().get_queryset(request).annotate(users=users).order_by("name")

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        had_secret = bool(obj.client_secret)
        super().save_model(request, obj, form, change)
        if not obj.client_secret and (had_secret or not obj.is_personal):
            text = _("“%(name)s” cannot be used until you enter its secret.") % {"name": obj}
            self.message_user(request, text, messages.WARNING)
        callback = _address("connection-callback", obj.name)
        if change and "name" in form.changed_data and obj.is_personal and obj.client_id and callback:
            moved = _("Nobody can connect until you register the new redirect address with the service: %s")
            self.message_user(request, moved % request.build_absolute_uri(callback), messages.WARNING)
        if getattr(obj, "users", 0) and not obj.accounts.exists():
            self.message_user(request, _("Every user must connect their account again."), messages.WARNING)

    @admin.action(
        description=_("Disconnect all accounts and look the server up again"), permissions=["change"]
    )
    def start_afresh(self, request: HttpRequest, queryset: QuerySet[SignIn]) -> None:
        Registration.objects.filter(sign_in__in=list(queryset)).delete()
        self.message_user(request, _("The tokens are deleted. Users are asked to connect when they need to."))

    @admin.display(description=_("connected users"))
    def connected(self, sign_in: Any) -> Any:
        return sign_in.users if sign_in.is_personal else None

    @admin.display(description=_("stored secret"))
    def stored_secret(self, sign_in: SignIn) -> Any:
        try:
            return _("Yes") if secrets.decrypt(sign_in.client_secret) else _("None")
        except secrets.SecretUnreadable as error:
            return str(error)

    @admin.display(description=_("tokens come from"))
    def found(self, sign_in: SignIn) -> str:
        servers = Registration.objects.filter(sign_in=sign_in.pk).values_list("server", flat=True)
        return ", ".join(sorted({server["token_endpoint"] for server in servers})) or "-"
