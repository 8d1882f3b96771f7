"""Where an operation's credentials go. They become the tool's secrets, and never arguments."""

from typing import Any

from django.utils.translation import gettext as _

from tools.models.http_parameters import is_credential
from tools.openapi.document import Document
from tools.openapi.drafts import Draft
from tools.openapi.errors import Unusable

_TOKENS = ("oauth2", "openIdConnect")


class Security:
    def __init__(self, document: Document) -> None:
        data = document.data
        written = data.get("securityDefinitions") or data.get("components", {}).get("securitySchemes") or {}
        self.document, self.written = document, written

    def apply(self, operation: dict[str, Any], draft: Draft) -> list[dict[str, Any]]:
        """Add the headers of one way to sign in. Returns the parameters that it needs besides."""
        ways = [way for way in operation.get("security", self.document.data.get("security")) or [] if way]
        known = [{name: self._scheme(name) for name in way} for way in ways]
        usable = [
            way
            for way in known
            if all(each.get("type") == "apiKey" or _prefix(each) for each in way.values())
        ]
        if ways and not usable:
            text = _("It signs in by %s, which is undefined or not supported.")
            raise Unusable(text % ", ".join(ways[0])[:200])
        # A key lasts, whereas a token that someone pastes in will expire.
        chosen = min(
            usable, key=lambda way: any(each["type"] in _TOKENS for each in way.values()), default={}
        )
        token_is_enough = any(all(_is_token(each) for each in way.values()) for way in usable)
        draft.replaceable = [name for name, scheme in chosen.items() if token_is_enough or _is_token(scheme)]
        parameters = []
        for name, scheme in chosen.items():
            value = f"{{{draft.column_for(name)}}}"
            if scheme["type"] != "apiKey":
                draft.headers["Authorization"] = f"{_prefix(scheme)} {value}"
            elif scheme["in"] == "header":
                draft.headers[scheme["name"]] = value
            elif scheme["in"] == "cookie":
                cookies = [draft.headers.get("Cookie"), f"{scheme['name']}={value}"]
                draft.headers["Cookie"] = "; ".join(filter(None, cookies))
            else:
                parameters.append(
                    {"name": scheme["name"], "in": "query", "required": True, "x-credential": name}
                )
        return parameters

    def credential_in(self, name: str, place: str) -> str:
        """Which credential a parameter is, if it is one."""
        for key, scheme in self.written.items():
            self.document.spend(1)
            if scheme.get("in") == place and str(scheme.get("name")).lower() == name.lower():
                return str(key)
        return name if is_credential(name, place) else ""

    def _scheme(self, name: str) -> dict[str, Any]:
        return self.document.follow(self.written.get(name, {}))


def _is_token(scheme: dict[str, Any]) -> bool:
    """OpenAPI 2.0 has no bearer scheme, so its documents call a token a key in the Authorization header."""
    place = scheme.get("in"), str(scheme.get("name")).lower()
    return _prefix(scheme) == "Bearer" or place == ("header", "authorization")


def _prefix(scheme: dict[str, Any]) -> str:
    kind = scheme.get("scheme", "") if scheme.get("type") == "http" else scheme.get("type", "")
    return "Bearer" if kind in _TOKENS else {"basic": "Basic", "bearer": "Bearer"}.get(kind.lower(), "")
