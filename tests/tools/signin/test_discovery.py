from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.signin_fixtures import SECRET, agree, connect
from tests.tools.signin.conftest import expire, whoami
from tools import ToolError, secrets
from tools.models import McpServer, SignIn
from tools.signin import connecting
from tools.signin.models import Account, Registration

WELL_KNOWN = "/.well-known/oauth-protected-resource"


def add_server(url, **settings):
    sign_in = SignIn(name="desk", url=url, **{"flow": "authorization_code", **settings})
    sign_in.full_clean()
    sign_in.save()
    return McpServer.objects.create(name="desk", url=url, audience="users", sign_in=sign_in)


@pytest.mark.slow
def test_users_connect_to_an_mcp_server_of_which_only_the_address_is_known(
    guarded_mcp, authority, client, owner, teammate
):
    server = add_server(guarded_mcp)
    connect(client, owner, server.sign_in)
    server.refresh_tools(owner)
    server.tools.update(enabled=True)
    assert "has not connected their desk account" in whoami(teammate, "desk__whoami")
    connect(client, teammate, server.sign_in)
    assert [whoami(user, "desk__whoami") for user in (owner, teammate)] == ["owner@crm", "teammate@crm"]
    assert [each.target for each in authority.received].count("/registration") == 1
    assert {tuple(grant.scopes) for grant in authority.store.access.values()} == {
        ("contacts", "offline_access")
    }
    authority.store.access.clear()
    assert whoami(owner, "desk__whoami") == "owner@crm"

    authority.store.clients.clear()
    expire()
    assert "has not connected" in whoami(owner, "desk__whoami")
    connect(client, owner, server.sign_in)
    assert whoami(owner, "desk__whoami") == "owner@crm"


@pytest.mark.slow
def test_the_site_signs_in_to_an_mcp_server(guarded_mcp, authority, owner):
    client = {"client_id": "steward", "client_secret": secrets.encrypt(SECRET)}
    server = add_server(guarded_mcp, flow="client_credentials", issuer=authority.url, **client)
    server.refresh_tools()
    server.tools.update(enabled=True)
    assert whoami(owner, "desk__whoami") == "site"
    assert authority.grants() == ["client_credentials"]


@pytest.mark.slow
def test_an_administrator_is_sent_to_connect_before_the_tools_are_listed(
    transactional_db, guarded_mcp, boss, superuser
):
    server = add_server(guarded_mcp)

    def refresh():
        action = {"action": "refresh", "_selected_action": server.pk}
        return boss.post("/admin/steward_tools/mcpserver/", action, follow=True).text

    assert f'<a href="/connections/{server.sign_in_id}/">Connect</a>' in refresh()
    connect(boss, superuser, server.sign_in)
    assert "Listed the tools" in refresh()


@pytest.fixture
def service(db, web_server, authority):
    """It serves `pages`, and answers anything else with its `challenge`."""

    def behave(handler):
        if handler.path in web_server.pages:
            handler.send(web_server.pages[handler.path])
        else:
            handler.send("", 401, {"WWW-Authenticate": web_server.challenge})

    web_server.resource = {"resource": f"{web_server.url}/mcp", "authorization_servers": [authority.url]}
    web_server.pages, web_server.challenge = {f"{WELL_KNOWN}/mcp": web_server.resource}, "Bearer"
    web_server.behave = behave
    web_server.sign_in = add_server(f"{web_server.url}/mcp").sign_in
    return web_server


def asked_for(service, user, site="https://site.test"):
    url = connecting.begin(service.sign_in, user, f"{site}/back/", f"{site}/client.json")
    return {name: value for name, [value] in parse_qs(urlsplit(url).query).items()}


@pytest.mark.parametrize("place", [f"{WELL_KNOWN}/mcp", WELL_KNOWN, "/named"])
def test_the_resources_metadata_is_found_in_each_place(service, owner, place):
    service.pages = {place: service.resource}
    if place == "/named":
        service.challenge = f'Bearer error="x", resource_metadata="{service.url}/named", scope="contacts"'
    asked = asked_for(service, owner)
    assert (asked["resource"], asked["code_challenge_method"]) == (f"{service.url}/mcp", "S256")
    assert asked.get("scope") == ("contacts offline_access" if place == "/named" else None)


@pytest.mark.parametrize(
    "path",
    [
        "/.well-known/oauth-authorization-server/tenant",
        "/.well-known/openid-configuration/tenant",
        "/tenant/.well-known/openid-configuration",
    ],
)
def test_an_issuer_with_a_path_is_found_in_each_place(service, authority, owner, path):
    authority.metadata_path, authority.metadata["issuer"] = path, f"{authority.url}/tenant"
    service.resource["authorization_servers"] = [f"{authority.url}/tenant"]
    assert asked_for(service, owner)["client_id"] in authority.store.clients


def test_an_older_server_is_its_own_authorization_server(service, authority, owner):
    service.pages = {"/.well-known/oauth-authorization-server": authority.metadata | {"issuer": service.url}}
    assert asked_for(service, owner)["client_id"] in authority.store.clients


def test_a_server_without_registration_reads_the_sites_document(service, authority, owner, client):
    authority.metadata |= {"registration_endpoint": None, "client_id_metadata_document_supported": True}
    assert asked_for(service, owner)["client_id"] == "https://site.test/client.json"
    document = client.get("/connections/desk/client.json", secure=True).json()
    assert document["client_id"] == "https://testserver/connections/desk/client.json"
    assert document["redirect_uris"] == ["https://testserver/connections/desk/callback/"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"issuer": "https://other.test"}, "another issuer"),
        ({"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        ({"authorization_endpoint": "javascript:alert(1)"}, "cannot be used"),
        ({"token_endpoint": "http://plain.test/token"}, "https://"),
        ({"token_endpoint": 5}, "not valid"),
        ({"registration_endpoint": None}, "must register this site"),
        ({"resource": "https://other.test/mcp"}, "another address"),
        ({"authorization_servers": ["https://[x"]}, "cannot be used"),
    ],
)
def test_metadata_that_cannot_be_trusted_is_refused(service, authority, owner, change, said):
    (service.resource if change.keys() <= service.resource.keys() else authority.metadata).update(change)
    with pytest.raises(ToolError, match=said):
        asked_for(service, owner)
    assert not Registration.objects.exists()


def test_the_guard_applies_to_what_a_service_names(service, authority, owner, settings):
    settings.STEWARD = {"HTTP_ALLOWED_HOSTS": [f"127.0.0.1:{service.port}"]}
    with pytest.raises(ToolError, match="HTTP_ALLOWED_HOSTS"):
        asked_for(service, owner)
    assert authority.received == []


def test_a_service_cannot_move_its_authorization_server_by_itself(
    service, other_web_server, client, owner, teammate, superuser
):
    connect(client, owner, service.sign_in)
    service.resource["authorization_servers"] = [other_web_server.url]
    connect(client, teammate, service.sign_in)
    assert other_web_server.received == []
    client.force_login(superuser)
    action = {"action": "start_afresh", "_selected_action": service.sign_in.pk}
    client.post("/admin/steward_tools/signin/", action)
    assert not Account.objects.exists()
    assert "No authorization server was found" in client.post(f"/connections/{service.sign_in.pk}/").text


def test_an_answer_must_name_the_issuer_that_promised_to(service, authority, client, owner):
    authority.metadata["authorization_response_iss_parameter_supported"] = True
    client.force_login(owner)
    for suffix, status in (("", 502), ("&iss=https://other.test", 502), (f"&iss={authority.url}", 302)):
        assert client.get(agree(client, service.sign_in, "me") + suffix).status_code == status
    assert authority.grants() == ["authorization_code"]
