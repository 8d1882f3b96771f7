"""How a visitor's agent has the chat offer a login. It is not told what it would then be given."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from tools import Tool, ToolContext
from tools.schema import definition

LOGIN_REQUIRED = "login_required"
TOLD = "This needs a login, and the chat now offers one. Ask the person to log in: the conversation is kept."


def notice() -> dict[str, str]:
    return {
        "code": LOGIN_REQUIRED,
        "message": str(_("Log in to go on with this. Your conversation is kept.")),
    }


class OfferLogin(Tool):
    name, effect, visitors = "offer_login", "read", True
    label: Any = _("Offer a login")

    def get_definition(self) -> dict[str, Any]:
        description = (
            "The person is not logged in, and you have more tools for those who are. Call this if the "
            "request needs a tool that you lack, or is about their own account, orders or data."
        )
        parameters = {"type": "object", "properties": {}, "additionalProperties": False}
        return definition(self.name, description, parameters)

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        return TOLD

    def notice_for_asker(self, args: dict[str, Any]) -> dict[str, str]:
        return notice()
