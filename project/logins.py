"""Slows down password guessing on the site's login forms."""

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
from django.shortcuts import render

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
