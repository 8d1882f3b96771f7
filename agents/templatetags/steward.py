"""`{% load steward %}{% steward_chat "support" %}` puts a chat bubble on a page of the host site."""

from typing import Any

from django import template

from agents.chat import bubble
from agents.definitions import catalog
from agents.errors import NotFound
from agents.principals import Person
from agents.services.conversations.pages import sign_page

register = template.Library()


@register.simple_tag(takes_context=True)
def steward_chat(context: template.Context, agent: str, **page: Any) -> str:
    """Nothing at all for someone who may not use the agent."""
    request = getattr(context, "request", None) or context.get("request")
    try:
        spec = catalog.find(str(agent))
    except NotFound:
        return ""
    query = {"page": sign_page(spec.name, **page) if page else ""}
    if spec.audience != "visitors":  # otherwise it does not look at the user, so that the page can be cached
        user = getattr(request, "user", None)
        if user is None or not spec.admits(Person(user)):
            return ""
        query["user"] = str(user.pk)
    # Django's own nonce, or django-csp's. Both are lazy, and false until they are read.
    nonces = (context.get("csp_nonce"), getattr(request, "csp_nonce", None))
    return bubble.markup(spec, query, next((str(nonce) for nonce in nonces if nonce is not None), ""))
