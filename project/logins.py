"""Slows down password guessing on the site's login forms, and gives an older tab a second try."""

import hashlib
import math
import threading
import time
import unicodedata
from collections.abc import Callable
from functools import wraps

from django.core.cache import caches
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect

TEMPLATE = "steward/login.html"
MAX_FAILURES = 5
WINDOW_SECONDS = 300

View = Callable[..., HttpResponseBase]
_counting = threading.Lock()


def throttled(login_view: View) -> View:
    """Refuse an account to an address that failed too often. Other addresses can still log in to it."""

    @wraps(login_view)
    def view(request: HttpRequest) -> HttpResponseBase:
        if request.method not in {"POST", "PUT"}:
            return login_view(request)
        key = _key(request)
        if wait := _count_attempt(key):
            return _refusal(request, wait)
        response = login_view(request)
        if response.status_code == 302:
            caches["logins"].delete(key)
        return response

    return view


def with_second_try(view: View, offer: View) -> View:
    """A login changes the CSRF token. A form from before it is still refused, but with the page `offer`."""
    protected = csrf_protect(view)

    @csrf_exempt
    @never_cache
    @wraps(view)
    def checked(request: HttpRequest) -> HttpResponseBase:
        response = protected(request)
        return offer(request) if response.status_code == 403 else response

    return checked


def offer_login(request: HttpRequest) -> HttpResponse:
    context = {"out_of_date": True, "next": request.POST.get("next", "")}
    return render(request, TEMPLATE, context, status=403)


def offer_logout(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return redirect("login")
    return render(request, "steward/logout.html", status=403)


def _key(request: HttpRequest) -> str:
    # Spellings that the form takes for one name share one count.
    account = unicodedata.normalize("NFKC", request.POST.get("username", "")).strip().casefold()
    return hashlib.sha256(ascii((request.META.get("REMOTE_ADDR"), account)).encode()).hexdigest()


def _count_attempt(key: str) -> int:
    """Seconds to wait, or 0. Counting before the password is checked stops guesses sent side by side."""
    with _counting:
        now = time.time()
        attempts = [moment for moment in caches["logins"].get(key, []) if moment > now - WINDOW_SECONDS]
        if len(attempts) >= MAX_FAILURES:
            return math.ceil(attempts[0] + WINDOW_SECONDS - now)
        caches["logins"].set(key, [*attempts, now], WINDOW_SECONDS)
        return 0


def _refusal(request: HttpRequest, wait: int) -> HttpResponse:
    context = {"wait_minutes": math.ceil(wait / 60), "next": request.POST.get("next", "")}
    response = render(request, TEMPLATE, context, status=429)
    response["Retry-After"] = str(wait)
    return response
