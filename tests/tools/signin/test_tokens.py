import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.auth.models import AnonymousUser
from django.db import connections
from django.utils import timezone

from agents.services.site import stored_secrets
from tests.support.signin_fixtures import SECRET, connect
from tests.tools.signin.conftest import expire, whoami
from tools import ToolContext, execution, registry, secrets
from tools.models import HttpSource, SignIn
from tools.signin import connecting
from tools.signin.models import Account
from tools.testing import call_tool

pytestmark = pytest.mark.postgres
across_threads = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_the_site_signs_in_once_for_all_tools_and_users(as_site, authority, owner, teammate, method):
    authority.add_client("steward", SECRET, method=method)
    SignIn.objects.update(client_authentication=method, parameters="audience=crm")
    assert call_tool("crm_whoami", user=owner)["result"] == {"user": "site", "echo": "Bearer [secret]"}
    assert whoami(teammate, "crm_notify") == "site"
    assert authority.grants() == ["client_credentials"]
    assert authority.received[0].body.startswith(b"audience=crm&grant_type=client_credentials")
    expire()
    assert whoami(owner) == "site"
    assert authority.grants() == ["client_credentials"] * 2


def test_a_wrong_or_missing_secret_is_for_an_administrator(as_site, crm_api, owner):
    SignIn.objects.update(client_secret=secrets.encrypt("wrong"))
    assert "refused the request (invalid_client). An administrator" in whoami(owner)
    SignIn.objects.update(client_secret="")
    assert "no client secret yet" in whoami(owner)
    assert crm_api.received == []


def test_each_user_acts_with_their_own_account(connected, client, owner, teammate, outsider):
    connect(client, teammate, connected)
    assert (whoami(owner), whoami(teammate)) == ("owner@crm", "teammate@crm")
    assert "has not connected their Acme <CRM> account" in whoami(outsider)


def test_visitors_and_the_site_have_no_account(connected, crm_api):
    HttpSource.objects.update(audience="visitors")
    for user in (None, AnonymousUser()):
        assert "needs a signed-in user" in whoami(user)
    assert crm_api.received == []


@pytest.mark.parametrize("rotates", [True, False])
def test_a_token_is_refreshed_again_and_again(connected, authority, owner, rotates):
    authority.store.rotates = rotates
    for _ in range(2):
        expire()
        assert whoami(owner) == "owner@crm"
    assert authority.grants() == ["authorization_code", "refresh_token", "refresh_token"]


def test_a_token_that_the_service_refuses_is_refreshed_once(connected, authority, crm_api, owner):
    authority.store.access.clear()
    assert whoami(owner, "crm_notify") == "owner@crm"
    assert len({each.headers["Idempotency-Key"] for each in crm_api.received}) == 1
    crm_api.answer({}, 401)
    assert "status 401" in whoami(owner)
    assert (len(crm_api.received), authority.grants().count("refresh_token")) == (4, 2)


def test_access_that_was_withdrawn_needs_connecting_again(connected, authority, owner):
    authority.store.access.clear()
    authority.store.refresh.clear()
    assert "has not connected" in whoami(owner)
    assert not Account.objects.exists()


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (({"error": "invalid_grant"}, 503), "status 503"),
        (({"error": SECRET}, 400), "refused the request (error)"),
        (({"access_token": "a\r\nX: b"}, 200), "no usable token"),
        (("<html>", 200), "no usable token"),
        (("", 307, {"Location": "/elsewhere"}), "status 307"),
    ],
)
def test_a_failed_refresh_loses_no_account(connected, authority, owner, reply, said):
    expire()
    working = authority.behave
    authority.answer(*reply)
    assert said in whoami(owner)
    authority.behave = working
    assert whoami(owner) == "owner@crm"


def test_the_guard_applies_to_the_authorization_server(as_site, authority, crm_api, owner, settings):
    settings.STEWARD = {"HTTP_ALLOWED_HOSTS": [f"127.0.0.1:{crm_api.port}"]}
    assert "HTTP_ALLOWED_HOSTS" in whoami(owner)
    assert authority.received == []


@pytest.mark.parametrize("path", ["/v10/me", "/v1/../me", "/v1/%2e%2e/me", None])
def test_a_token_goes_only_to_the_sign_ins_address(connected, crm_api, web_server, owner, path):
    HttpSource.objects.update(url=crm_api.url + path if path else f"{web_server.url}/v1/me")
    assert "not for this address" in whoami(owner)
    assert crm_api.received == web_server.received == []


def test_a_redirect_does_not_take_the_token_along(connected, crm_api, web_server, owner):
    crm_api.answer("", 302, {"Location": web_server.url})
    call_tool("crm_whoami", user=owner)
    assert "Authorization" not in web_server.received[0].headers


@pytest.mark.parametrize("field", ["url", "token_url", "revocation_url"])
@pytest.mark.parametrize("saved", [True, False])
def test_a_changed_address_gets_no_old_token(connected, web_server, owner, field, saved):
    expire()
    if saved:
        setattr(connected, field, web_server.url)
        connected.save(update_fields=[field])
        assert (SignIn.objects.get().client_secret, Account.objects.count()) == ("", 0)
    else:
        SignIn.objects.update(**{field: web_server.url})
    HttpSource.objects.update(url=SignIn.objects.get().url)
    assert "has not connected" in whoami(owner)
    connecting.disconnect(SignIn.objects.get(), owner)
    assert web_server.received == []


def test_a_new_name_or_secret_keeps_the_accounts(connected, authority, owner):
    authority.add_client("steward", "fresh")
    connected.name, connected.client_secret = "other", secrets.encrypt("fresh")
    connected.save()
    expire()
    assert whoami(owner) == "owner@crm"


def test_tokens_are_encrypted_and_follow_a_new_key(connected, authority, owner, settings):
    stored = str(list(Account.objects.values()))
    assert not any(token in stored for token in [*authority.store.access, *authority.store.refresh])
    old, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    assert "has not connected" in whoami(owner)
    settings.SECRET_KEY_FALLBACKS = [old]
    assert stored_secrets.rotate() == (3, [])
    settings.SECRET_KEY_FALLBACKS = []
    expire()
    assert whoami(owner) == "owner@crm"


def test_the_claim_of_a_process_that_crashed_runs_out(connected, owner):
    expire()
    Account.objects.update(claimed_until=timezone.now() + timedelta(seconds=0.2))
    assert whoami(owner) == "owner@crm"


def _four_at_once(user, start):
    def ask(_):
        try:
            start.wait(30)
            return whoami(user)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(ask, range(4)))


@pytest.mark.slow
@across_threads
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(("fixture", "account"), [("connected", "owner@crm"), ("as_site", "site")])
def test_reads_in_several_processes_renew_a_token_once(request, authority, owner, fixture, account):
    request.getfixturevalue(fixture)
    expire()
    authority.received.clear()
    authority.before_token = lambda: threading.Event().wait(0.5)  # so that the others arrive meanwhile
    connections.close_all()
    if getattr(connections["default"], "pool", None):
        connections["default"].close_pool()
    forking = multiprocessing.get_context("fork")
    start, answers = forking.Barrier(12), forking.Queue()
    processes = [forking.Process(target=lambda: answers.put(_four_at_once(owner, start))) for _ in range(3)]
    for process in processes:
        process.start()
    assert [answers.get(timeout=90) for _ in processes] == [[account] * 4] * 3
    for process in processes:
        process.join()
    assert len(authority.grants()) == 1


@across_threads
def test_a_call_that_is_given_up_loses_no_rotated_token(connected, authority, owner):
    expire()
    asked, answer, done = threading.Event(), threading.Event(), threading.Event()
    authority.before_token = lambda: (asked.set(), answer.wait(30))
    call = execution.start(registry.all_tools()["crm_whoami"], {}, ToolContext(owner), on_done=done.set)
    assert asked.wait(30)
    assert call.abandon().code == "abandoned"
    answer.set()
    assert done.wait(30)
    expire()
    assert whoami(owner) == "owner@crm"


@across_threads
def test_a_refresh_does_not_bring_back_an_account_that_was_disconnected(connected, authority, crm_api, owner):
    expire()
    authority.before_token = lambda: (Account.objects.all().delete(), connections.close_all())
    assert "has not connected" in whoami(owner)
    assert (Account.objects.count(), crm_api.received) == (0, [])
