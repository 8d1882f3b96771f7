"""Becoming a client of a sign-in's authorization server."""

from typing import Any

from django.views.decorators.debug import sensitive_variables

from tools import secrets
from tools.contract import NotSetUp
from tools.plumbing import jsontext
from tools.signin import replies
from tools.signin.discovery import Server, find_server
from tools.signin.models import Registration, SignIn

_METHODS = ("none", "client_secret_basic", "client_secret_post")


def registration_for(sign_in: SignIn, redirect_uri: str = "", document_url: str = "") -> Registration:
    """`document_url` is where the site serves `client_metadata`. Raises `ToolError`.

    Two people who are first together may each register a client, and both then work.
    """
    key = {"edition": sign_in.edition, "redirect_uri": redirect_uri}
    if known := sign_in.registrations.filter(**key).first():
        return known
    server = find_server(sign_in)
    client = {} if sign_in.client_id else _register(server, redirect_uri, document_url)
    return sign_in.registrations.create(server=server.model_dump(exclude_none=True), **key, **client)


def client_metadata(redirect_uri: str, authentication: str = "none") -> dict[str, Any]:
    return {
        "client_name": "Steward",
        "application_type": "web" if redirect_uri.startswith("https:") else "native",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": authentication,
    }


@sensitive_variables()
def _register(server: Server, redirect_uri: str, document_url: str) -> dict[str, str]:
    """Registering (RFC 7591) comes first, because no server can fetch a document from an intranet."""
    if not server.registration_endpoint:
        if server.client_id_metadata_document_supported and document_url.startswith("https:"):
            return {"client_id": document_url, "client_authentication": "none"}
        raise NotSetUp(
            "The authorization server does not let clients register themselves. An administrator must "
            "register this site there, and enter the issuer and the client id."
        )
    offered = server.token_endpoint_auth_methods_supported or ["client_secret_basic"]
    method = next((each for each in _METHODS if each in offered), "none")
    wanted = client_metadata(redirect_uri, method) | ({"scope": server.scope} if server.scope else {})
    headers = {"Content-Type": "application/json"}
    given = replies.granted(
        replies.send("POST", server.registration_endpoint, headers, jsontext.dumps(wanted))
    )
    id, secret = given.get("client_id"), given.get("client_secret") or ""
    method = given.get("token_endpoint_auth_method") or method
    if not (
        id and isinstance(id, str) and id.isprintable() and isinstance(secret, str) and method in _METHODS
    ):
        raise NotSetUp("The authorization server gave no usable client. An administrator must register one.")
    return {"client_id": id, "client_secret": secrets.encrypt(secret), "client_authentication": method}
