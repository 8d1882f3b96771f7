import json
from datetime import timedelta

import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from agents import Output
from agents.api.stream_places import StreamPlace
from agents.errors import Throttled
from agents.features.knowledge.models import KnowledgeBase
from agents.models import Agent, Attachment, Budget, Conversation, Run, Visitor
from agents.principals import SITE, Guest, Person, asker_of
from agents.retention.purging import purge
from agents.testing import call
from agents.transfer.importing import import_configuration
from tests.agents.api.conftest import Api, error_of
from tests.agents.storefront.conftest import offered, said, say, visit, work
from tests.support.agent_kit import make_agent, results
from tools import Tool, ToolContext, registry
from tools.models import HttpSource, ModelSource
from tools.plumbing.shares import Shares
from tools.sources.django_models.exposure import Exposure
from tools.sources.django_models.scopes import scope_for

pytestmark = pytest.mark.postgres


def test_a_visitor_talks_without_being_a_user_and_sees_only_their_own(guest, model, api, django_user_model):
    users = django_user_model.objects.count()
    model.script(call("calculate", operation="add", a=1, b=2), "3", "Hello")
    run, owners = guest.ask("1 + 2?"), api.ask()
    assert (run["answer"], django_user_model.objects.count()) == ("3", users)
    assert [each["id"] for each in guest.read("conversations/")["results"]] == [run["conversation"]]
    assert [each["id"] for each in api.read("runs/")["results"]] == [owners["id"]]
    assert visit().read("runs/")["results"] == []
    assert not SITE.owns(Run.objects.get(pk=run["id"]))
    assert guest.token not in str(list(Visitor.objects.values()))


def test_only_an_agent_for_visitors_admits_them(guest):
    make_agent(name="members")
    assert error_of(Api().call("POST", "visitors/", {"agent": "members"})) == (404, "agent_not_found")
    assert error_of(guest.call("POST", "runs/", {"agent": "members", "message": "Hi"})) == (
        404,
        "agent_not_found",
    )
    assert [each["name"] for each in guest.read("agents/")["results"]] == ["helper"]


def test_a_token_has_a_fixed_end_and_what_is_left_goes_with_retention(guest, model):
    idle = visit()
    model.script("Hello")
    end = Visitor.objects.earliest("created_at").expires_at
    guest.ask()
    assert Visitor.objects.earliest("created_at").expires_at == end
    assert abs(end - timezone.now() - timedelta(days=30)) < timedelta(minutes=1)
    Visitor.objects.update(expires_at=timezone.now() - timedelta(days=2))
    assert {error_of(each.call("GET", "runs/")) for each in (guest, idle)} == {(401, "invalid_token")}
    purge()
    assert (Visitor.objects.count(), Conversation.objects.count()) == (1, 1)


def test_they_are_offered_only_what_says_that_it_is_for_them(guest, api, model, add_tool):
    class Careless(Tool):
        effect = "read"

        def get_definition(self):
            return {"type": "function", "function": {"name": "careless", "parameters": {"type": "object"}}}

        def is_available(self, user):
            return True

        def execute(self, args, context):
            raise AssertionError

    seen = []

    @add_tool(effect="read", visitors=True)
    def whoami(context: ToolContext):
        seen.append(context)

    public = {"model": "host.Topic", "scope": "public", "operations": ["get"], "readable_fields": ["name"]}
    for name, is_open in (("closed", False), ("open", True)):
        ModelSource.objects.create(name=name, visitors=is_open, **public)
        audience = "visitors" if is_open else "anyone"
        HttpSource.objects.create(
            name=f"{name}_api", method="GET", url="https://example.com/", audience=audience
        )
        KnowledgeBase.objects.create(
            name=name, description=f"the {name} base", audience="visitors" if is_open else "users"
        )
        make_agent(name=f"{name}_agent", audience="visitors" if is_open else "users")
    Agent.objects.filter(name="helper").update(
        all_tools=True,
        allowed_tools=[],
        delegates=["open_agent", "closed_agent"],
        knowledge=["open", "closed"],
        memory=True,
    )
    registry.register(Careless)
    try:
        model.script([call("whoami"), call("careless"), call("get_closed", id=1)], "Log in", "Hello")
        run = guest.ask()
        api.ask()
    finally:
        registry.unregister("careless")
    first, second, owners = model.requests
    shop = {"check_stock", "shipping_cost", "free_slots"}
    assert offered(first) - shop == {
        *("calculate", "current_time", "whoami", "get_open", "open_api", "ask_open_agent"),
        *("search_knowledge", "offer_login"),
    }
    assert "closed" not in json.dumps(first.tools)
    assert [each["status"] for each in results(second)] == ["success", "error", "error"]
    assert [notice["code"] for notice in run["notices"]] == ["login_required"]
    assert (type(seen[0].user), seen[0].visitor) == (AnonymousUser, Visitor.objects.get())
    assert {"careless", "get_closed", "remember"} <= offered(owners)
    assert not offered(owners) & {"offer_login", "hand_over"}


def test_rows_without_an_owner_are_not_a_visitors(db):
    source = ModelSource(
        name="a",
        model="host.Entry",
        scope="owner",
        owner_path="payee__holder",
        operations=["get"],
        readable_fields=["title"],
    )
    scope = scope_for(Exposure(source), Guest(Visitor()).user)
    assert (scope.permits("view_or_change"), scope.rows().count()) == (False, 0)


def test_a_child_and_code_run_as_the_visitor(guest, model, add_agent):
    @add_agent(audience="visitors")
    def inner(self, input, context):
        return Output(
            context.step(
                "who", lambda c: str((c.user.is_anonymous, c.visitor == context.visitor)), effect="read"
            )
        )

    Agent.objects.update(delegates=["inner"])
    model.script(call("ask_inner", message="Who?"), "Done")
    guest.ask()
    assert results(model.requests[1])[0]["result"] == "(True, True)"
    assert Run.objects.filter(visitor=Visitor.objects.get()).count() == 2
    assert Run.objects.get(root=None).spec["for_visitor"]


def test_logging_in_keeps_the_conversation_and_ends_the_token(guest, api, model, teammate):
    model.script(call("offer_login"), "Please log in", "Welcome back")
    run = guest.ask("Where is my order?")
    assert [notice["code"] for notice in run["notices"]] == ["login_required"]
    assert error_of(visit().call("POST", "visitors/adopt/", {"token": guest.token})) == (
        403,
        "login_required",
    )
    adopt = lambda: api.call("POST", "visitors/adopt/", {"token": guest.token}).json()["conversations"]  # noqa: E731
    assert (adopt(), adopt()) == (1, 0)
    assert error_of(guest.call("GET", "conversations/")) == (401, "invalid_token")
    say(api, run["conversation"], "Now?")
    work()
    assert said(api, run["conversation"]) == ["Where is my order?", "Please log in", "Now?", "Welcome back"]
    assert "refund" in offered(model.requests[-1])


def test_a_visitor_confirms_their_own_action(guest, model, add_tool):
    @add_tool(effect="external", visitors=True)
    def subscribe():
        return "subscribed"

    Agent.objects.update(allowed_tools=["subscribe"])
    model.script(call("subscribe"), "Done")
    run = guest.ask()
    path = f"approvals/{run['approvals'][0]['id']}/approve/"
    assert [each.call("POST", path).status_code for each in (visit(), guest)] == [404, 200]
    assert guest.finish(run)["answer"] == "Done"


def test_each_visitor_and_each_address_has_a_limit(model, configure, api):
    configure(
        MAX_VISITOR_MESSAGES_PER_HOUR=2, MAX_ADDRESS_MESSAGES_PER_HOUR=3, MAX_ADDRESS_VISITORS_PER_HOUR=2
    )
    now = timezone.now()

    def ask(who):
        return who.call("POST", "runs/", {"agent": "helper", "message": "Hi"})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timezone, "now", lambda: now)
        first, second = visit("2001:db8::1"), visit("2001:db8::2")
        refused = Api(REMOTE_ADDR="2001:db8::3").call("POST", "visitors/", {"agent": "helper"})
        assert (error_of(refused), 0 < int(refused["Retry-After"]) <= 3601) == ((429, "visitor_limit"), True)
        assert [ask(each).status_code for each in (first, first, first, second, second)] == [
            201,
            201,
            429,
            201,
            429,
        ]
        assert [ask(each).status_code for each in (visit("2001:db8:0:1::1"), api, api, api, api)] == [201] * 5
        patch.setattr(timezone, "now", lambda: now + timedelta(hours=1))
        assert ask(first).status_code == 201


@pytest.mark.parametrize(("proxies", "statuses"), [(0, [201, 429, 429]), (1, [201, 201, 429])])
def test_a_forwarded_address_counts_only_from_a_trusted_proxy(helper, configure, proxies, statuses):
    configure(MAX_ADDRESS_VISITORS_PER_HOUR=1, TRUSTED_PROXIES=proxies)
    chains = ["192.0.2.1", "192.0.2.2", "198.51.100.9, 192.0.2.2"]
    replies = [Api().call("POST", "visitors/", {"agent": "helper"}, X_Forwarded_For=each) for each in chains]
    assert [reply.status_code for reply in replies] == statuses


def test_their_messages_are_short_and_their_files_need_a_setting(guest, configure, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path

    def upload(path="uploads/", field="file", **form):
        return guest.call("POST", path, form={field: SimpleUploadedFile("a.txt", b"a" * 600), **form})

    for fields in ({"message": "a" * 8001}, {"message": "a", "data": ["a" * 8001]}):
        assert guest.call("POST", "runs/", {"agent": "helper", **fields}).status_code == 400
    assert {error_of(upload()), error_of(upload("runs/", "attachments", agent="helper"))} == {
        (403, "login_required")
    }
    assert not Attachment.objects.exists()
    configure(MAX_VISITOR_UPLOAD_BYTES=1000)
    file = upload().json()["id"]
    assert error_of(upload()) == (400, "upload_quota_exceeded")
    assert error_of(visit().call("POST", "runs/", {"agent": "helper", "attachments": [file]})) == (
        404,
        "file_not_found",
    )
    assert guest.start(attachments=[file])["status"] == "queued"


def test_a_default_caps_them_together_until_a_budget_replaces_it(guest, api, model, configure):
    configure(VISITOR_TOKENS_PER_DAY=30)  # a scripted call takes 15
    model.script("One", "Two", "For the owner", "Three")
    runs = [guest.ask(), visit().ask(), visit().ask(), api.ask()]
    assert [run["error"] and run["error"]["code"] for run in runs] == [None, None, "budget_exceeded", None]
    import_configuration(b"version: 1\nbudgets: [{scope: visitors, period: month, tokens: 45}]")
    assert [guest.ask()["status"] for _ in range(2)] == ["succeeded", "failed"]
    assert [(each.period, each.is_default) for each in Budget.objects.all()] == [("month", False)]


def test_a_file_takes_the_default_over_whole(guest, model):
    model.script("One")
    guest.ask()
    import_configuration(b'version: 1\nbudgets: [{scope: visitors, period: day, cost: "10.00"}]')
    assert [(each.cost, each.tokens, each.is_default) for each in Budget.objects.all()] == [(10, None, False)]


def test_they_leave_the_end_of_the_sites_budget_to_users(guest, api, model):
    Budget.objects.create(scope="site", period="day", tokens=70)
    model.script(*["Hello"] * 5)
    assert [guest.ask()["status"] for _ in range(5)] == ["succeeded"] * 4 + ["failed"]
    assert api.ask()["status"] == "succeeded"


def test_however_many_they_are_they_leave_places_to_users_and_come_after_them(owner, configure):
    shares = Shares(lambda: 10)
    for number in range(50):
        shares.enqueue(f"visitor {number}", asker_of(None, "chat", number))
    taken = list(shares.admit())
    for number in range(3):
        shares.enqueue(f"user {number}", Person(owner).asker)
    assert (len(taken), [item for item, _ in shares.admit()]) == (8, ["user 0"])
    shares.give_back(taken[0][1])
    assert [item for item, _ in shares.admit()] == ["user 1"]

    configure(MAX_ADDRESS_STREAMS=2)
    places = [StreamPlace(Guest(Visitor(), address)) for address in ("a", "a", "b")]
    with pytest.raises(Throttled):
        StreamPlace(Guest(Visitor(), "a"))
    places[0].close()
    StreamPlace(Guest(Visitor(), "a"))
