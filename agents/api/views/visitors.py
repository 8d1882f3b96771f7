from datetime import datetime
from typing import Any

from pydantic import Field

from agents.api.authentication import address_of
from agents.api.base import ApiView, Reply, operation
from agents.api.parsing import Body
from agents.services.access import visitors
from agents.services.conversations.adopting import adopt


class NewVisitor(Body):
    agent: str
    """One whose audience is `visitors`."""


class Visitor(Reply):
    token: str
    """Send it like an API key. It is shown only now."""
    expires_at: datetime


class VisitorToken(Body):
    token: str = Field(max_length=100)


class Adoption(Reply):
    conversations: int
    """How many are now yours. None are, if the token has ended."""


class Visitors(ApiView):
    authentication_classes = []

    @operation("create_visitor", Visitor, status=201, errors=[404])
    def post(self, body: NewVisitor) -> Any:
        """Get a token to talk with, without a login."""
        visitor, token = visitors.admit(body.agent, address_of(self.http_request))
        return {"token": token, "expires_at": visitor.expires_at}


class Adopt(ApiView):
    @operation("adopt_visitor", Adoption)
    def post(self, body: VisitorToken) -> Any:
        """After logging in, keep the conversations that you had as a visitor. The token ends."""
        return {"conversations": adopt(self.actor, body.token)}
