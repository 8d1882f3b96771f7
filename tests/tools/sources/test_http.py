from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest
from django.contrib.auth.models import AnonymousUser, Permission
from django.core.exceptions import ValidationError
from hypothesis import HealthCheck, example, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tests.tools.sources.django_models.ledger import ACCOUNTS
from tools import secrets
from tools.contract import OutcomeUnknown, ToolContext, ToolError
from tools.models.http_sources import HttpSource
from tools.models.model_sources import ModelSource
from tools.testing import call_tool

pytestmark = pytest.mark.usefixtures("db", "allow_loopback")

SECRET = 'sk/4"9+x&y'


@pytest.fixture
def keyed(make):
    return lambda **more: make(
        headers="Authorization: Bearer {secret}", secret=secrets.encrypt(SECRET), **more
    )


def call(tool, user=None, **args):
    return tool.execute(args, ToolContext(user, idempotency_key="key-1"))["result"]


def test_a_request_is_outbound_once_it_is_marked(make):
    assert (make().outbound, make(name="marked", outbound=True).outbound) == (False, True)


def test_a_label_takes_the_place_of_the_name_for_customers(make):
    assert (make().label, make(name="track", label="Track your parcel").label) == ("Api", "Track your parcel")


def test_get_reads_and_fills_in_path_and_query(make, web_server):
    tool = make(
        "/parcels/{number}?v=2",
        {"name": "number", "place": "path", "type": "integer"},
        {"name": "tag", "type": "array"},
        {"name": "full", "type": "boolean"},
        {"name": "note", "required": False},
    )
    args = {"number": 7.0, "tag": ["a b", "c"], "full": True}
    assert call_tool("api", {**args, "v": "3"})["status"] == "error"
    assert call_tool("api", args) == {"status": "success", "result": {"ok": True}}
    assert web_server.received[0].target == "/parcels/7?v=2&tag=a%20b&tag=c&full=true"
    assert "Idempotency-Key" not in web_server.received[0].headers
    assert (tool.effect, tool.approval_for({}), tool.untrusted) == ("read", "none", True)
    assert tool.get_definition()["function"]["parameters"]["required"] == ["number", "tag", "full"]


def test_post_is_external_and_fills_a_nested_body(make, web_server):
    fixed = {"messaging_product": "whatsapp", "type": "text"}
    tool = make(
        "/messages",
        {"name": "to", "place": "body"},
        {"name": "message", "place": "body"},
        {"name": "preview", "place": "body", "type": "boolean", "required": False},
        method="POST",
        body={**fixed, "to": "{to}", "text": {"body": "{message}", "preview_url": "{preview}"}},
    )
    message = '", "to": "{to} {secret}'
    call(tool, to="155", message=message)
    assert web_server.received[0].json() == {**fixed, "to": "155", "text": {"body": message}}
    assert web_server.received[0].headers["Idempotency-Key"] == "key-1"
    assert (tool.effect, tool.approval_for({}), tool.idempotent) == ("external", "user", False)


def test_any_argument_arrives_as_one_value(make, web_server):
    tool = make("/a/{p}/z", {"name": "p", "place": "path"}, {"name": "q"})

    @hypothesis_settings(
        derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.text("/\\?#&=%@:;{}q2e \r\né", min_size=1))
    @example("%2e%2e")
    @example("v1.2...3")
    def check(text):
        call(tool, p=text, q=text)
        target = urlsplit(web_server.received[-1].target)
        assert [unquote(part) for part in target.path.split("/")] == ["", "a", text, "z"]
        assert parse_qs(target.query) == {"q": [text]}

    check()


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "x\\..", "..;x"])
def test_a_value_that_would_move_the_path_is_refused(make, web_server, value):
    with pytest.raises(ToolError, match="cannot be empty"):
        call(make("/a/{p}/z", {"name": "p", "place": "path"}), p=value)
    assert web_server.received == []


def test_a_bound_parameter_is_beyond_the_models_reach(make, web_server, owner):
    tool = make(
        "/users/{id}",
        {"name": "id", "place": "path", "filled_by": "user_id"},
        {"name": "email", "place": "body", "filled_by": "user_email"},
        method="PUT",
    )
    assert tool.get_definition()["function"]["parameters"]["properties"] == {}
    call(tool, owner, id="999", email="else@example.com")
    owner.email = ""
    for user in (None, owner):
        with pytest.raises(ToolError, match="user"):
            call(tool, user, email="else@example.com")
    [request] = web_server.received
    assert (request.target, request.json()) == (f"/users/{owner.pk}", {"email": "owner@example.com"})


@pytest.mark.parametrize(
    ("fields", "admitted"),
    [
        ({"audience": "anyone"}, [True, True, True, True]),
        ({"audience": "users"}, [False, True, True, True]),
        ({"audience": "staff"}, [False, False, True, False]),
        ({"audience": "permission", "permission": "auth.view_group"}, [False, False, False, True]),
    ],
)
def test_only_the_stated_audience_may_use_it(make, owner, staff, teammate, fields, admitted):
    teammate.user_permissions.add(Permission.objects.get(codename="view_group"))
    tool = make(**fields)
    assert [tool.is_available(user) for user in (None, owner, staff, teammate)] == admitted
    assert not tool.is_available(AnonymousUser())


def test_only_the_chosen_parts_of_the_reply_are_kept(make, web_server):
    tool = make(keep="parcel.events.place\neta")
    web_server.answer({"parcel": {"events": [{"place": "Hub", "driver": "x"}], "cost": 3}, "eta": {"day": 1}})
    assert call(tool) == {"parcel": {"events": [{"place": "Hub"}]}, "eta": {"day": 1}}
    web_server.answer("<p>Private</p>")
    assert "without any of the expected fields" in call(tool)


def test_an_echoed_secret_is_hidden(keyed, web_server):
    tool = keyed()
    web_server.answer({"seen": [f"Bearer {SECRET}", quote(SECRET, safe="")], SECRET: 1})
    assert call(tool) == {"seen": ["Bearer [secret]", "[secret]"], "[secret]": 1}
    assert web_server.received[0].headers["Authorization"] == f"Bearer {SECRET}"
    web_server.answer("x" * 496 + SECRET, status=401)
    with pytest.raises(ToolError, match=r"status 401\. x+\[sec$"):
        call(tool)


def test_a_lost_key_gives_a_clear_error(keyed, settings, web_server):
    tool = keyed()
    settings.SECRET_KEY = "another"
    with pytest.raises(ToolError, match="ENCRYPTION_KEYS"):
        call(tool)
    assert web_server.received == []


@pytest.mark.parametrize("options", [{}, {"update_fields": ["url"]}])
def test_changing_the_address_clears_the_secret(keyed, options):
    source = keyed().row
    source.save(**options)
    assert HttpSource.objects.get().secret
    source.url += "elsewhere"
    source.save(**options)
    with pytest.raises(ToolError, match="no secret yet"):
        call(next(HttpSource.load_tools()))


@pytest.mark.parametrize(
    ("method", "status", "kind"),
    [
        ("POST", None, OutcomeUnknown),
        ("POST", 504, OutcomeUnknown),
        ("POST", 422, ToolError),
        ("POST", 301, ToolError),
        ("GET", None, ToolError),
    ],
)
def test_an_action_without_a_clear_reply_has_an_unknown_outcome(make, web_server, method, status, kind):
    web_server.behave = lambda handler: status and handler.send(status=status, headers={"Location": "/b"})
    with pytest.raises(ToolError) as caught:
        call(make(method=method))
    assert (caught.type, len(web_server.received)) == (kind, 1)


def test_an_action_that_never_left_is_a_plain_error(make, closed_port):
    with pytest.raises(ToolError, match="Could not connect") as caught:
        call(make(method="POST", url=f"http://127.0.0.1:{closed_port}/"))
    assert caught.type is ToolError


def test_a_placeholder_without_a_parameter_stops_the_call(make, web_server):
    with pytest.raises(ToolError, match="Add a parameter in the path for: id"):
        call(make("/users/{id}"), id="1")
    assert web_server.received == []


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("audience", ""),
        ("name", "crm__search"),
        ("name", "calculate"),
        ("permission", "auth.view_group"),
        ("approver_permission", "no.such"),
        ("url", "https://{host}.test/"),
        ("url", "https://api.test/?q={q}"),
        ("url", "https://api.test/{secret}"),
        ("url", "https://[broken/"),
        ("headers", "Authorization: Bearer in-the-clear"),
        ("headers", "X-User: {argument}"),
        ("headers", "Host: other.test"),
        ("headers", "no colon"),
        ("body", {"in": "a GET"}),
        ("keep", "a..b"),
    ],
)
def test_a_bad_setting_is_reported_on_its_field(make, field, value):
    with pytest.raises(ValidationError) as caught:
        make(**{field: value})
    assert list(caught.value.message_dict) == [field]


@pytest.mark.parametrize(
    "parameter",
    [
        {"name": "other", "place": "path"},
        {"name": "id", "place": "path", "required": False},
        {"name": "tenant"},
        {"name": "text", "place": "body"},
    ],
)
def test_a_parameter_must_fit_the_request(make, parameter):
    with pytest.raises(ValidationError, match=parameter["name"]):
        make("/{id}?tenant=1", parameter)


def test_active_tools_load_in_two_queries(make, django_assert_num_queries):
    for name in "abc":
        make("/", {"name": "q"}, name=name)
    HttpSource.objects.filter(name="b").update(active=False)
    with django_assert_num_queries(2):
        assert [tool.name for tool in HttpSource.load_tools()] == ["a", "c"]


def test_it_cannot_take_the_name_of_a_model_sources_tool(db):
    ModelSource.objects.create(**ACCOUNTS)
    with pytest.raises(ValidationError, match="already a tool named get_accounts"):
        HttpSource(name="get_accounts").clean()
