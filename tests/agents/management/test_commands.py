from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from agents.features.mail.models import MailSetting
from agents.models import ApiKey, Run
from agents.services.access.keys import authenticate
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, fail

pytestmark = pytest.mark.django_db(transaction=True)


def steward(*arguments):
    out = StringIO()
    call_command("steward", *arguments, stdout=out, stderr=StringIO())
    return out.getvalue()


def test_ask_prints_the_answer_alone_and_no_control_codes(server, superuser):
    make_agent("calculate")
    server.script(call("calculate", operation="add", a=1, b=1), "Two\x1b[2J.")
    assert steward("ask", "helper", "1 + 1?") == "Two[2J.\n"
    assert Run.objects.values_list("user", "via").get() == (superuser.pk, "terminal")


def test_ask_reports_failures_and_leaves_approvals_waiting(server, owner, sent):
    make_agent("mail")
    server.script(fail(401), call("mail", to="a"))
    for arguments, complaint in [
        (["nobody", "Hi"], "no agent named"),
        (["helper", " "], "empty"),
        (["helper", "Hi", "--user", "ghost"], "no user"),
        (["helper", "Hi", "--attach", "missing.txt"], "Cannot read missing.txt"),
        (["helper", "Hi"], "provider_auth"),
        (["helper", "Hi", "--user", "owner"], "waiting for approval"),
    ]:
        with pytest.raises(CommandError, match=complaint):
            steward("ask", *arguments)
    assert sent == []


@pytest.mark.parametrize(
    ("stated", "hosts", "site"),
    [
        ("https://example.com/shop/", ["other.example"], "https://example.com/shop"),
        ("", ["127.0.0.1", ".shop.example"], "https://shop.example"),
        ("", ["localhost", "*"], "http://127.0.0.1:8000"),
    ],
)
def test_ask_gives_a_whole_link_for_connecting_an_account(
    server, superuser, sign_in, settings, capsys, stated, hosts, site
):
    settings.ALLOWED_HOSTS = hosts
    MailSetting.objects.create(site_address=stated)
    make_agent("crm_whoami")
    server.script(call("crm_whoami"), "Connect.")
    call_command("steward", "ask", "helper", "Who am I?")
    notes = capsys.readouterr().err
    assert f"ask again. {site}/connections/{sign_in.pk}/\n" in notes
    assert ("another address" in notes) == (not stated)


def test_key_refuses_an_expiry_beyond_the_calendar(owner):
    with pytest.raises(CommandError, match="--days is too large"):
        steward("key", "owner", "--days=9999999")


def test_key_prints_a_secret_that_is_stored_only_as_a_hash(owner):
    secret = steward("key", "owner").removesuffix("\n")
    assert (authenticate(secret).user, authenticate(secret).key.scopes) == (owner, ["run"])
    assert secret not in str(ApiKey.objects.values())
    assert authenticate(secret + "x") is None
    assert authenticate(steward("key", "owner", "--scope=logs", "--scope=run").strip()).key.scopes == [
        "logs",
        "run",
    ]


def test_a_worker_needs_redis():
    with pytest.raises(CommandError, match="REDIS_URL"):
        steward("worker")
