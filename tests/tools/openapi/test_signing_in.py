import pytest
from django.core.management import CommandError

from tests.support.signin_fixtures import connect
from tests.tools.openapi.test_pages import PAGE
from tools.models import HttpSource
from tools.testing import call_tool

ORDERS = "depot__listOrders"


@pytest.fixture
def api(depot, sign_in):
    depot["servers"] = [{"url": sign_in.url}]
    depot["components"]["securitySchemes"]["oauth"] = {"type": "oauth2"}
    depot["security"] = [{"oauth": []}]
    return depot


def signed_in():
    return {row.name for row in HttpSource.objects.filter(imported__isnull=False, sign_in__name="crm")}


@pytest.mark.parametrize(
    ("security", "query"),
    [
        ([{"oauth": []}], "country=NO"),
        ([{"key": []}, {"oauth": []}], "country=NO"),
        ([{"key": [], "oauth": []}], "country=NO&key=k-123"),
    ],
)
def test_a_sign_in_replaces_the_secrets_that_it_makes_needless(
    run, api, sign_in, crm_api, client, owner, security, query
):
    api["security"] = security
    options = ["--operation", "listOrders", *(["--secret-env", "key=KEY"] * ("key" in security[0]))]
    run(api, *options, audience="users")
    printed = run(api, *options, "--sign-in", "crm", audience="users")
    assert ("it signs in with crm" in printed, "need the secret" in printed) == (True, False)
    assert "1 unchanged" in run(api, *options, audience="users")
    connect(client, owner, sign_in)
    assert call_tool(ORDERS, {"country": "NO"}, user=owner)["result"]["user"] == "owner@crm"
    assert crm_api.received[-1].target == f"/v1/orders?{query}"


@pytest.mark.parametrize("is_scheme", [False, True])
def test_a_sign_in_replaces_an_authorization_header_however_it_is_written(run, api, is_scheme):
    header, operation = {"in": "header", "name": "Authorization"}, api["paths"]["/orders"]["get"]
    api["components"]["securitySchemes"]["oauth"] = header | {"type": "apiKey"}
    if not is_scheme:
        operation |= {"security": [], "parameters": [header | {"required": True}]}
    printed = run(api, "--operation", "listOrders", "--sign-in", "crm", audience="users")
    assert ("need the secret" in printed, signed_in()) == (False, {ORDERS})


def test_a_later_tool_gets_the_sign_in_unless_it_needs_no_token(run, api):
    api["paths"]["/notes"]["post"]["security"] = []
    run(api, "--operation", "listOrders", "--sign-in", "crm", audience="users")
    assert "need the secret" not in run(api, audience="users")
    assert signed_in() == {ORDERS, "depot__saveOrder"}


def test_a_later_tool_that_takes_no_token_keeps_its_password(run, api):
    run(api, "--operation", "listOrders", "--sign-in", "crm", audience="users")
    assert "need the secret login" in run(api, audience="users")
    assert signed_in() == {ORDERS, "depot__saveOrder"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sign-in", "crn"], "There is no sign-in crn"),
        (["--sign-in", "crm", "--base-url", "https://other.test"], "no operation can be used"),
        (["--base-url", "other.test"], "The base URL: "),
    ],
)
def test_the_command_refuses_what_does_not_fit(run, api, options, message):
    with pytest.raises(CommandError, match=message):
        run(api, *options, audience="users")


def test_the_page_takes_a_sign_in_that_suits_the_audience(boss, api, sign_in, web_server):
    web_server.answer(api)
    packed = boss.post(PAGE, {"name": "depot", "address": web_server.url}).context["packed"]
    chosen = {"api": packed, "operation": "0", "sign_in": sign_in.pk}
    assert "Choose a narrower audience" in boss.post(PAGE, chosen | {"audience": "anyone"}).text
    assert signed_in() == set()
    boss.post(PAGE, chosen | {"audience": "users"})
    assert signed_in() == {ORDERS}
