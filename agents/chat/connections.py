"""The pages on which users connect and disconnect their accounts with other services.

Their addresses hold nothing personal: whoever opens one connects an account for themselves.
"""

import logging
from collections.abc import Callable
from typing import Any

from django.contrib.auth.decorators import login_not_required, login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_deny
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_GET, require_http_methods, require_safe

from agents.services.access.connections import visible_sign_ins
from tools import ToolError
from tools.models import SignIn
from tools.signin import connecting
from tools.signin.registering import client_metadata

logger = logging.getLogger("steward.tools")


def _personal(view: Callable[..., HttpResponse]) -> Any:
    """No transaction stays open while another server is asked."""
    return transaction.non_atomic_requests(never_cache(xframe_options_deny(login_required(view))))


@_personal
@require_http_methods(["GET", "HEAD", "POST"])
@csrf_protect
def page(request: HttpRequest, id: int | None = None) -> HttpResponse:
    if id is None:
        return _show(request)
    sign_in = get_object_or_404(visible_sign_ins(request.user), pk=id)
    if request.method != "POST":
        return _show(request, sign_in)
    if "disconnect" in request.POST:
        if connecting.disconnect(sign_in, request.user):
            return redirect("steward:connections")
        text = _("Disconnected, but %(service)s could not be told. Remove the access there too.")
        return _show(request, problem=text % {"service": sign_in})
    try:
        return redirect(connecting.begin(sign_in, request.user, *_addresses(request, sign_in.name)))
    except ToolError as error:
        return _failed(request, sign_in, error)


@_personal
@require_GET
def callback(request: HttpRequest, name: str) -> HttpResponse:
    sign_in = get_object_or_404(visible_sign_ins(request.user), name=name)
    try:
        connecting.finish(sign_in, request.user, request.GET)
    except connecting.NotCompleted as error:
        return _show(request, sign_in, str(error), status=400)
    except ToolError as error:
        return _failed(request, sign_in, error)
    return redirect("steward:connection", sign_in.pk)


@require_safe
@login_not_required
def client(request: HttpRequest, name: str) -> HttpResponse:
    """An authorization server that registers no clients reads this instead."""
    get_object_or_404(SignIn, name=name, client_id="")
    redirect_uri, own = _addresses(request, name)
    return JsonResponse({"client_id": own, **client_metadata(redirect_uri)})


def _addresses(request: HttpRequest, name: str) -> list[str]:
    routes = ("steward:connection-callback", "steward:connection-client")
    return [request.build_absolute_uri(reverse(route, args=[name])) for route in routes]


def _failed(request: HttpRequest, sign_in: SignIn, error: ToolError) -> HttpResponse:
    logger.warning("An account could not be connected with the sign-in %s. %s", sign_in.name, error)
    text = _("The account could not be connected. Try again later, or tell the site's staff.")
    is_admin = getattr(request.user, "is_superuser", False)
    return _show(request, sign_in, str(error) if is_admin else text, status=502)


def _show(request: HttpRequest, only: SignIn | None = None, problem: str = "", status: int = 200) -> Any:
    rows = [
        (sign_in, sign_in.current_accounts().filter(user=request.user.pk).first())
        for sign_in in ([only] if only else visible_sign_ins(request.user))
    ]
    context = {"rows": rows, "only": only, "problem": problem, "username": request.user.get_username()}
    return render(request, "steward/connections.html", context, status=status)
