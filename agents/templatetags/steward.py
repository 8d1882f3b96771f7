"""`{% load steward %}{% steward_chat "support" %}` puts a chat bubble on a page of the host site."""

from django import template
from django.template.loader import render_to_string

from agents.errors import NotFound
from agents.services.access import Actor, usable_agent

register = template.Library()


@register.simple_tag(takes_context=True)
def steward_chat(context: template.Context, agent: str) -> str:
    """Nothing at all for a visitor who may not use the agent."""
    request = getattr(context, "request", None) or context.get("request")
    user = getattr(request, "user", None)
    if user is None or not user.is_authenticated:
        return ""
    try:
        spec = usable_agent(Actor(user), str(agent))
    except NotFound:
        return ""
    # Django's own nonce, or django-csp's. Both are lazy, and false until they are read.
    nonces = (context.get("csp_nonce"), getattr(request, "csp_nonce", None))
    nonce = next((str(nonce) for nonce in nonces if nonce is not None), "")
    return render_to_string(
        "steward/chat/bubble.html", {"agent": spec, "nonce": nonce, "user_id": str(user.pk)}
    )
