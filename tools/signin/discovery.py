"""Finding a service's authorization server, in the order that MCP lays down (RFC 9728 and RFC 8414)."""

import re
import time
from typing import Any
from urllib.parse import urlsplit

import httpx2
from pydantic import BaseModel, ValidationError

from tools.contract import NotSetUp, ToolError
from tools.http import AddressRefused
from tools.http.addresses import check_secure_url, is_within
from tools.plumbing import jsontext
from tools.signin import replies
from tools.signin.models import SignIn

SECONDS = 15  # for all of its requests
_BY_HAND = "An administrator must enter the sign-in's addresses and client."
_PING = jsontext.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})


class Server(BaseModel):
    """An authorization server's metadata, and what to ask it for."""

    token_endpoint: str
    issuer: str | None = None
    authorization_endpoint: str | None = None
    revocation_endpoint: str | None = None
    registration_endpoint: str | None = None
    scopes_supported: list[str] | None = None
    code_challenge_methods_supported: list[str] | None = None
    token_endpoint_auth_methods_supported: list[str] | None = None
    client_id_metadata_document_supported: bool | None = None
    authorization_response_iss_parameter_supported: bool | None = None
    resource: str = ""
    scope: str = ""


class _Resource(BaseModel):
    resource: str = ""
    authorization_servers: list[str] | None = None
    scopes_supported: list[str] | None = None


def find_server(sign_in: SignIn) -> Server:
    """Raises `ToolError`."""
    if sign_in.token_url:
        return Server(
            token_endpoint=sign_in.token_url,
            authorization_endpoint=sign_in.authorization_url,
            revocation_endpoint=sign_in.revocation_url,
            scope=sign_in.scopes,
        )
    try:
        return _Search(sign_in).server()
    except ValidationError:
        raise NotSetUp(f"What the service publishes about signing in is not valid. {_BY_HAND}") from None
    except AddressRefused as error:
        raise NotSetUp(f"The service names an address that cannot be used. {error}") from None


class _Search:
    def __init__(self, sign_in: SignIn) -> None:
        self.sign_in = sign_in
        self.deadline = time.monotonic() + SECONDS

    def server(self) -> Server:
        sign_in, challenge = self.sign_in, self._challenge()
        resource = self._resource(challenge.get("resource_metadata"))
        # MCP servers from before June 2025 publish no resource, and are their own authorization server.
        issuer = sign_in.issuer or (resource.authorization_servers or [_split(sign_in.url)[0]])[0]
        server = self._metadata(issuer)
        has_pkce = "S256" in (server.code_challenge_methods_supported or ())
        if sign_in.is_personal and not (server.authorization_endpoint and has_pkce):
            raise NotSetUp(f"The authorization server does not say that it supports PKCE. {_BY_HAND}")
        named = challenge.get("scope", "").split() or resource.scopes_supported or []
        if named and sign_in.is_personal and "offline_access" in (server.scopes_supported or ()):
            named = [*named, "offline_access"]  # without which such a server gives no refresh token
        server.resource, server.scope = resource.resource, sign_in.scopes or " ".join(dict.fromkeys(named))
        return server

    def _challenge(self) -> dict[str, str]:
        """What the service tells a caller who has no token. Many MCP servers take only a POST."""
        if self.sign_in.mcpservers.exists():
            headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
            reply = self._send("POST", self.sign_in.url, headers, _PING)
        else:
            reply = self._send("GET", self.sign_in.url)
        header = reply.headers.get("WWW-Authenticate", "")[:4000]
        pairs = re.findall(r'\b(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]+))', header)
        return {name.lower(): quoted or bare for name, quoted, bare in pairs}

    def _resource(self, named: str | None) -> _Resource:
        origin, path = _split(self.sign_in.url)
        known = f"{origin}/.well-known/oauth-protected-resource"
        found = self._first([*filter(None, [named]), known + path, known], "resource")
        resource = _Resource.model_validate(found)
        # Or a service could have us fetch, and hand it, a token that is meant for another.
        if found and not is_within(self.sign_in.url, resource.resource):
            raise NotSetUp("The service's metadata describes another address. Check the sign-in's address.")
        return resource

    def _metadata(self, issuer: str) -> Server:
        check_secure_url(issuer)
        origin, path = _split(issuer)
        places = [
            f"{origin}/.well-known/oauth-authorization-server{path}",
            f"{origin}/.well-known/openid-configuration{path}",
            f"{origin}{path}/.well-known/openid-configuration",
        ]
        if not (found := self._first(places, "issuer")):
            raise NotSetUp(f"No authorization server was found. {_BY_HAND}")
        server = Server.model_validate(found)
        if (server.issuer or "").removesuffix("/") != issuer.removesuffix("/"):
            raise NotSetUp(f"The authorization server's metadata names another issuer. {_BY_HAND}")
        for name, address in server:
            if name.endswith("_endpoint") and address is not None:
                check_secure_url(address)
        return server

    def _first(self, addresses: list[str], key: str) -> dict[str, Any]:
        for address in dict.fromkeys(addresses):
            check_secure_url(address)
            reply = self._send("GET", address)
            if reply.is_server_error:  # what is found is kept, so an outage must not pass for absence
                raise ToolError(f"Signing in failed. A server answered with status {reply.status_code}.")
            if reply.is_success and key in (found := replies.document(reply)):
                return found
        return {}

    def _send(
        self, method: str, url: str, headers: Any = None, content: str | None = None
    ) -> httpx2.Response:
        return replies.send(method, url, headers, content, self.deadline - time.monotonic())


def _split(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
