"""Which outside accounts a user may connect."""

from typing import Any

from django.db.models import Q, QuerySet

from tools.models import HttpSource, McpServer, SignIn
from tools.sources.remote import admits


def visible_sign_ins(user: Any) -> QuerySet[SignIn]:
    """Those of the tools that they may use, and those that they have connected.

    A superuser sees all, as an MCP server's tools are listed with their account.
    """
    personal = SignIn.objects.filter(flow="authorization_code")
    if getattr(user, "is_superuser", False):
        return personal
    usable = {
        sign_in
        for model in (HttpSource, McpServer)
        for sign_in, audience, permission in model.objects.filter(active=True, sign_in__isnull=False)
        .values_list("sign_in", "audience", "permission")
        .order_by()
        .distinct()
        if admits(audience, permission, user)
    }
    return personal.filter(Q(pk__in=usable) | Q(pk__in=user.steward_accounts.values("sign_in")))
