"""The chat page, by itself or inside the bubble's frame."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render, resolve_url
from django.templatetags.static import static
from django.urls import reverse
from django.utils.translation import gettext
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_safe

from agents import languages
from agents.chat.bubble import ink_on
from agents.chat.wording import wording
from agents.conf import conf
from agents.definitions.spec import AgentSpec
from agents.errors import NotFound
from agents.links import link
from agents.models import Preset
from agents.services.access import Actor, usable_agent, usable_agents, visitors


@require_safe
@never_cache
@login_not_required
def chat(request: HttpRequest, conversation_id: UUID | None = None) -> HttpResponse:
    """The script reads the conversation from the address, and says so if there is none such."""
    agents = usable_agents(_actor(request))
    if not (agents or request.user.is_authenticated):
        return redirect_to_login(request.get_full_path())
    with languages.chosen(request.GET.get("language")):
        return _page(request, agents, framed=False)


@require_safe
@never_cache
@login_not_required
@xframe_options_sameorigin
def bubble(request: HttpRequest, agent: str) -> HttpResponse:
    signed_in = request.user.is_authenticated
    # The frame loads when it is first opened, which can be long after the host's page was made for someone.
    user_changed = signed_in and request.GET.get("user") not in (None, str(request.user.pk))
    with languages.chosen(request.GET.get("language")):
        if not user_changed:
            with suppress(NotFound):
                return _page(request, [usable_agent(_actor(request), agent)], framed=True)
            if signed_in:
                raise Http404
        # A login page would refuse to appear in a frame.
        context = {"login_url": resolve_url(settings.LOGIN_URL), "user_changed": user_changed}
        return _guarded(render(request, "steward/chat/signed_out.html", context), "'self'")


def _actor(request: HttpRequest) -> Actor:
    return Actor(request.user) if request.user.is_authenticated else visitors.passer_by()


def _page(request: HttpRequest, agents: list[AgentSpec], *, framed: bool) -> HttpResponse:
    actor, signed_in = _actor(request), request.user.is_authenticated
    demos = dict(Preset.objects.filter(provider__kind="demo").values_list("key", "active"))
    admin_url = link(request, "admin:index") if getattr(request.user, "is_staff", False) else None
    config = {
        "root": reverse("steward:chat"),
        "user": str(request.user.pk) if signed_in else "",
        "visitor": not signed_in,
        "csrf": get_token(request) if signed_in else "",
        "framed": framed,
        "loginUrl": resolve_url(settings.LOGIN_URL),
        "logUrl": link(request, "admin:steward_run_change", "RUN")
        if admin_url and actor.reads_logs
        else None,
        "agents": [_agent(agent, demos) for agent in agents],
        "titles": conf.AUTOMATIC_TITLES,
        "maxFiles": conf.MAX_ATTACHMENTS if signed_in or conf.MAX_VISITOR_UPLOAD_BYTES else 0,
        "maxFileBytes": conf.MAX_ATTACHMENT_BYTES,
        "words": wording(),
    }
    may_connect = admin_url and actor.has("steward.add_provider", "configure")
    context = {
        "config": config,
        "framed": framed,
        "has_memory": signed_in
        and (any(agent.memory for agent in agents) or request.user.steward_memories.exists()),  # type: ignore[union-attr]
        "connections_url": signed_in
        and request.user.steward_accounts.exists()  # type: ignore[union-attr]
        and reverse("steward:connections"),
        "username": request.user.get_username(),
        "admin_url": admin_url,
        "connect_url": link(request, "admin:steward_provider_add") if may_connect else None,
        "logout_url": link(request, "logout"),
    }
    origins = agents[0].bubble_origins if framed and agents[0].audience == "visitors" else ()
    ancestors = " ".join(["'self'", *origins]) if framed else "'none'"
    return _guarded(render(request, "steward/chat/page.html", context), ancestors)


def _agent(agent: AgentSpec, demos: dict[str, bool]) -> dict[str, Any]:
    shown = {name: getattr(agent, name) for name in ("name", "label", "emoji", "has_staff")}
    # What staff have typed can be translated in the site's own catalogue.
    shown |= {"description": gettext(agent.description), "greeting": gettext(agent.bubble_greeting)}
    shown |= {"starters": list(map(gettext, agent.starters))}
    shown |= {"colour": agent.bubble_colour, "ink": ink_on(agent.bubble_colour)}
    return shown | {"demo": agent.preset in demos if agent.preset else any(demos.values())}


def _sources(*addresses: object) -> str:
    """This site, and the other hosts that these addresses name."""
    return " ".join(["'self'", *filter(None, (urlsplit(str(address)).netloc for address in addresses))])


def _guarded(response: HttpResponse, ancestors: str) -> HttpResponse:
    own = _sources(static("steward/chat/main.js"))
    # Browsers hold the redirects after logging out against `form-action`.
    forms = _sources(settings.LOGIN_URL, settings.LOGOUT_REDIRECT_URL)
    response["Content-Security-Policy"] = (
        f"default-src 'none'; script-src {own}; style-src {own}; img-src {own}; connect-src 'self'; "
        f"base-uri 'none'; form-action {forms}; frame-ancestors {ancestors}"
    )
    response["X-DNS-Prefetch-Control"] = "off"  # a link's host name could carry data out unclicked
    return response
