"""The button that opens the chat, on a page of this site or of another."""

from collections.abc import Callable
from urllib.parse import urlencode

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import reverse
from django.utils import translation
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from agents import languages
from agents.definitions.spec import AgentSpec
from agents.errors import NotFound
from agents.services.access import usable_agent, visitors
from tools.plumbing import jsontext

SCRIPT_SECONDS = 300


def markup(
    agent: AgentSpec, query: dict[str, str], nonce: str = "", locate: Callable[[str], str] = str
) -> str:
    query = {name: value for name, value in query.items() if value}
    page = {"page": query["page"]} if "page" in query else {}
    query["language"] = translation.get_language() or ""
    addresses = {
        "frame": f"{reverse('steward:chat-bubble', args=[agent.name])}?{urlencode(query)}",
        "tab": f"{reverse('steward:chat')}?{urlencode({'agent': agent.name} | page)}",
        "style": static("steward/chat/bubble.css"),
        "script": static("steward/chat/bubble.js"),
    }
    context = {
        "agent": agent,
        "nonce": nonce,
        "user_id": query.get("user", ""),
        "ink": ink_on(agent.bubble_colour),
    }
    return render_to_string(
        "steward/chat/bubble.html", context | {name: locate(each) for name, each in addresses.items()}
    )


def ink_on(colour: str) -> str:
    """Black or white, whichever has more contrast with it."""
    red, green, blue = ((part / 255) ** 2.2 for part in bytes.fromhex(colour[1:] or "000000"))
    return "#000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 else "#fff"


@require_safe
@login_not_required
@cache_control(max_age=SCRIPT_SECONDS)
def script(request: HttpRequest, agent: str) -> HttpResponse:
    """Any site can load it. The frame that it opens appears only on those that the agent lists."""
    try:
        spec = usable_agent(visitors.passer_by(), agent)
    except NotFound:
        raise Http404 from None
    with languages.chosen(request.GET.get("language")):
        html = markup(spec, {"page": request.GET.get("page", "")}, locate=request.build_absolute_uri)
    add = f"document.body.append(document.createRange().createContextualFragment({jsontext.dumps(html)}))"
    source = f'document.body ? {add} : addEventListener("DOMContentLoaded", () => {add});\n'
    return HttpResponse(
        source, "text/javascript; charset=utf-8", headers={"X-Content-Type-Options": "nosniff"}
    )
