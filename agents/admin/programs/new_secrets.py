"""An admin form whose saving makes a secret, and shows it once.

After a double click the browser shows only the second reply, which must therefore hold the same secret.
So the secret is worked out from a random token in the form, and the admin's log tells a repeat.
"""

import secrets
from datetime import timedelta
from typing import Any, ClassVar

from django.contrib import messages
from django.contrib.admin.models import LogEntry
from django.contrib.admin.options import get_content_type_for_model
from django.contrib.contenttypes.models import ContentType
from django.db import router, transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from tools.admin.base import admin_page
from tools.admin.stale_forms import RefusesStaleForms

TOKEN = "form_token"
SHOWN_AGAIN_FOR = timedelta(minutes=5)


class NewSecretAdmin(RefusesStaleForms):
    change_form_template = "admin/steward/programs/secret_form.html"
    secret_template: ClassVar[str]

    def write_secret(self, random: bytes) -> str:
        raise NotImplementedError

    def has_secret(self, obj: Any, secret: str) -> bool:
        raise NotImplementedError

    def secret_title(self, obj: Any) -> Any:
        raise NotImplementedError

    def new_secret(self, request: HttpRequest) -> str:
        """The one to store, if saving this form needs one."""
        return self.write_secret(_digest(request, "secret"))

    @method_decorator([sensitive_post_parameters(TOKEN), sensitive_variables()])
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method != "POST" or not self.has_add_permission(request):
            return super().changeform_view(request, *args, **kwargs)
        kind = get_content_type_for_model(self.model)
        with transaction.atomic(router.db_for_write(LogEntry)):
            # This write locks the row, so forms that arrive together go one by one.
            ContentType.objects.filter(pk=kind.pk).update(model=F("model"))
            saved = LogEntry.objects.filter(user=request.user.pk, content_type=kind)
            if earlier := saved.filter(change_message__contains=_digest(request, "log").hex()).first():
                return self._respond_again(request, earlier)
            return super().changeform_view(request, *args, **kwargs)

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        return super().render_change_form(request, context | {TOKEN: secrets.token_hex()}, *args, **kwargs)

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> LogEntry:
        return super().log_addition(request, obj, self._marked(request, obj, message))

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> LogEntry:
        return super().log_change(request, obj, self._marked(request, obj, message))

    def response_add(self, request: HttpRequest, obj: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._show_secret(request, obj)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        if self._made_secret(request, obj):
            return self._show_secret(request, obj)
        return super().response_change(request, obj)

    def _made_secret(self, request: HttpRequest, obj: Any) -> bool:
        return self.has_secret(obj, self.new_secret(request))

    def _marked(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        """The history page passes over parts of a message that it does not know."""
        if not self._made_secret(request, obj):
            return message
        return [*message, {"form": _digest(request, "log").hex()}]

    def _respond_again(self, request: HttpRequest, earlier: LogEntry) -> HttpResponse:
        obj = self.get_object(request, str(earlier.object_id))
        if obj and self._made_secret(request, obj) and timezone.now() - earlier.action_time < SHOWN_AGAIN_FOR:
            return self._show_secret(request, obj, repeated=True)
        text = _("This form was already saved as “%s”. Its secret cannot be shown again.")
        self.message_user(request, text % earlier.object_repr, messages.WARNING)
        return redirect(f"{self.admin_site.name}:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def _show_secret(self, request: HttpRequest, obj: Any, repeated: bool = False) -> HttpResponse:
        """A page and no redirect, since a message would carry the secret in a cookie or the session."""
        context = {"original": obj, "secret": self.new_secret(request), "repeated": repeated}
        return admin_page(self, request, self.secret_template, title=self.secret_title(obj), **context)


def _digest(request: HttpRequest, purpose: str) -> bytes:
    """The same for one form with the same values, whichever button sent it, and otherwise unguessable."""
    token = request.POST.get(TOKEN) or vars(request).setdefault(TOKEN, secrets.token_hex())
    values = [entry for entry in request.POST.lists() if not entry[0].startswith(("_", "csrf"))]
    form = ascii([token, str(request.user.pk), request.path, sorted(values)])
    return salted_hmac(f"steward.new_secret.{purpose}", form, algorithm="sha256").digest()
