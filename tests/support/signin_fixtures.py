"""An authorization server, and an API and an MCP server that accept only its tokens."""

import socket
from urllib.parse import urlsplit

import httpx2
import pytest

from tests.support.remote_fixtures import WebServer, serving
from tools import secrets

SECRET = "s3cret +/:%"


@pytest.fixture
def authority(allow_loopback, monkeypatch):
    from tests.support.oauth_server import AuthorizationServer

    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    with AuthorizationServer() as server:
        server.add_client("steward", SECRET, ["http://testserver/connections/crm/callback/"])
        yield server


@pytest.fixture
def crm_api(authority):
    def behave(handler):
        if grant := authority.grant_for(handler.headers["Authorization"]):
            handler.send({"user": grant.user, "echo": handler.headers["Authorization"]})
        else:
            handler.send({}, 401)

    with WebServer() as server:
        server.behave = behave
        yield server


@pytest.fixture
def sign_in(db, authority, crm_api):
    """Each user connects their own account. `whoami` reads with it, and `notify` acts."""
    from tools.models import HttpSource, SignIn

    row = SignIn.objects.create(
        name="crm",
        label="Acme <CRM>",
        flow="authorization_code",
        url=f"{crm_api.url}/v1",
        **{f"{name}_url": f"{authority.url}/{name}" for name in ("authorization", "token", "revocation")},
        client_id="steward",
        client_secret=secrets.encrypt(SECRET),
        scopes="contacts",
    )
    for name, method in (("crm_whoami", "GET"), ("crm_notify", "POST")):
        HttpSource.objects.create(
            name=name, description=name, method=method, url=f"{row.url}/{name}", audience="users", sign_in=row
        )
    return row


@pytest.fixture
def guarded_mcp(authority):
    """Its address. The SDK publishes the resource's metadata, and turns away whoever has no token for it."""
    from mcp.server.auth.middleware.auth_context import get_access_token
    from mcp.server.auth.provider import AccessToken
    from mcp.server.auth.settings import AuthSettings
    from mcp.server.mcpserver import MCPServer

    class Verifier:
        async def verify_token(self, token):
            grant = authority.grant_for(token)
            if grant and grant.resource == url:
                return AccessToken(token=token, client_id=grant.user, scopes=grant.scopes, resource=url)
            return None

    def whoami() -> str:
        return get_access_token().client_id

    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        auth = AuthSettings(
            issuer_url=authority.url,
            resource_server_url=url,
            required_scopes=["contacts"],
            validate_token_resource=True,
        )
        sdk = MCPServer("desk", log_level="CRITICAL", token_verifier=Verifier(), auth=auth)
        sdk.add_tool(whoami)
        with serving(sdk.streamable_http_app(), listener):
            yield url


def agree(client, sign_in, account):
    """Press Connect and log in at the authorization server. Returns the path that it leads back to."""
    begun = client.post(f"/connections/{sign_in.pk}/")
    assert begun.status_code == 302, begun.text
    agreed = httpx2.post(begun["Location"], data={"user": account}, trust_env=False)
    assert agreed.status_code == 302, agreed.text
    return urlsplit(agreed.headers["Location"])._replace(scheme="", netloc="").geturl()


def connect(client, user, sign_in, account=None):
    client.force_login(user)
    back = client.get(agree(client, sign_in, account or f"{user.username}@crm"))
    assert back.status_code == 302, back.text
