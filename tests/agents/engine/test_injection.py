"""Input that is marked as untrusted, and reads that could carry a secret out."""

import pytest
from django.utils import translation

import agents
from agents import Output
from agents.engine.journal.interrupts import HandBack
from agents.engine.steps import tool_calls
from agents.services.access import Actor
from agents.services.runs.describing import describe_approval
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, call, decide, finish
from tests.support.agent_kit import make_agent, notes

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

MINE, THEIRS = "www.mine.example/news", "www.theirs.example"


@pytest.fixture
def fetched(add_tool, sent):
    """The agent `helper` has the outbound read `fetch`; gives what it was called with."""
    addresses = []

    @add_tool(effect="read", outbound=True, untrusted=True)
    def fetch(url: str, headers: dict[str, str] | None = None, page: int = 1):
        addresses.append(url)
        return "A page."

    make_agent("fetch", "read_ticket", "note", "mail")
    return addresses


def asks(user, message, url, **options):
    """Whether fetching `url` after reading a ticket needs confirmation. If so, it is rejected."""
    arguments = url if isinstance(url, dict) else {"url": url}
    with ScriptedModel(call("read_ticket"), call("fetch", arguments), "Done."):
        run = agents.run("helper", message, user=user, **options)
        asked = run.status == "waiting"
        assert (decide(run, user, approve=False) if asked else run).status == "succeeded"
    return asked


def say(user, message, **options):
    with ScriptedModel("Noted."):
        return agents.run("helper", message, user=user, **options).conversation


@pytest.mark.parametrize("stateless", [False, True])
@pytest.mark.parametrize("begin", [agents.run, agents.start])
def test_an_untrusted_message_is_guarded_from_the_start(owner, fetched, begin, stateless):
    with ScriptedModel(call("note", text="a")):
        run = finish(begin("helper", "Note a", user=owner, stateless=stateless, untrusted=True))
    assert (run.status, notes()) == ("waiting", [])


def test_an_outbound_read_waits_after_untrusted_text_and_says_why_in_plain_words(owner, fetched):
    with ScriptedModel(call("read_ticket"), call("fetch", url=THEIRS), "Done."):
        run = agents.run("helper", "Read my ticket", user=owner)
        assert (run.status, fetched) == ("waiting", [])
        assert (run.approvals[0].approver, run.approvals[0].why) == (
            "user",
            "This would send details to an outside service. The agent has read text from the tool “Read "
            "ticket”. Text that others wrote can mislead it, so check that this is what was asked for.",
        )
        assert (decide(run, owner).status, fetched) == ("succeeded", [THEIRS])


def test_staff_are_warned_in_the_sites_language_and_the_customer_is_not(
    owner, superuser, sent, add_tool, client, settings
):
    @add_tool(effect="external", approval="staff")
    def refund():
        return "Paid."

    settings.LANGUAGES = [("en", "English"), ("fr", "French")]
    make_agent("read_ticket", "refund")
    with ScriptedModel(call("read_ticket"), call("refund")), translation.override("fr"):
        run = agents.run("helper", "Rembourse-moi", user=owner)
    [approval] = run.approvals
    assert run.input["language"] == "fr"
    assert describe_approval(Actor(owner), approval)["why"] == "This action needs approval by staff."
    for user, is_warned in (owner, False), (superuser, True):
        client.force_login(user)
        page = client.get(f"/approvals/{approval.pk}/")
        assert (page.status_code, "can mislead it" in page.text) == (200, is_warned)


def test_without_a_user_staff_confirm(fetched):
    with ScriptedModel(call("fetch", url=THEIRS)):
        run = agents.run("helper", f"Open {THEIRS}", user=None, untrusted=True)
    assert run.approvals[0].approver == "staff"


def test_an_agent_without_the_guard_does_not_ask(owner, fetched):
    make_agent("fetch", name="bold", guard_untrusted=False)
    with ScriptedModel(call("fetch", url=THEIRS), "Done."):
        assert agents.run("bold", "Go", user=owner, untrusted=True).status == "succeeded"


@pytest.mark.parametrize(
    ("arguments", "asked"),
    [
        ({"url": MINE, "page": 2}, False),
        ({"url": MINE, "headers": {"Language": "German"}}, False),
        ({"url": f"{MINE}?secret=1"}, True),
        ({"url": "www.mine.ex"}, True),
        ({"url": MINE, "headers": {"Language": "secret"}}, True),
        ({"url": MINE, "headers": {"secret": "German"}}, True),
    ],
)
def test_every_text_in_the_arguments_must_be_the_users_own(owner, fetched, arguments, asked):
    assert asks(owner, f"Open {MINE}, with Language: German.", arguments) is asked
    assert fetched == ([] if asked else [MINE])


@pytest.mark.parametrize("stateless", [False, True])
def test_an_untrusted_message_a_file_and_data_are_not_the_users_own(owner, fetched, tmp_path, stateless):
    (file := tmp_path / "links.txt").write_text(THEIRS)
    options = {"stateless": stateless, "attachments": [file], "data": {"see": f"at {THEIRS} now"}}
    assert asks(owner, f"Open {THEIRS}", THEIRS, stateless=stateless, untrusted=True)
    assert asks(owner, f"Open {MINE}", THEIRS, **options)
    assert not asks(owner, f"Open {MINE}", MINE, **options)


def test_each_turn_of_a_conversation_keeps_its_own_trust(owner, fetched):
    conversation = say(owner, f"I like {MINE}")
    say(owner, f"Open {THEIRS}", conversation=conversation, untrusted=True)
    say(owner, "And later.example too", conversation=conversation)
    conversation.runs.all().delete()  # a conversation outlives its log
    say(owner, "In another conversation: elsewhere.example")
    urls = [MINE, "later.example", THEIRS, "elsewhere.example", "Noted"]
    asked = [asks(owner, "Go on", url, conversation=conversation) for url in urls]
    assert asked == [False, False, True, True, True]


def test_answering_an_untrusted_message_again_does_not_make_it_the_users_own(owner, fetched):
    conversation = say(owner, f"Open {THEIRS}", untrusted=True)
    first = conversation.messages.get(role="user")
    request = RunRequest(agent="helper", message=first.content, conversation=conversation, replace=first.pk)
    with ScriptedModel(call("fetch", url=THEIRS)):
        assert finish(create_run(Actor(owner), request)).status == "waiting"


def test_what_code_tells_the_model_is_not_the_users_own(owner, fetched, add_agent):
    @add_agent()
    def quoting(self, input, context):
        self.ask(input.message)
        return Output(self.ask(f"The ticket says: open {THEIRS}").answer)

    with ScriptedModel("One.", "Two."):
        conversation = agents.run("quoting", "Go", user=owner).conversation
    assert asks(owner, "Go on", THEIRS, conversation=conversation)


@pytest.mark.parametrize(("url", "status"), [(MINE, "succeeded"), (THEIRS, "waiting")])
def test_a_delegate_goes_by_the_users_message_and_not_by_the_models(owner, fetched, url, status):
    make_agent("read_ticket", name="boss", delegates=["helper"])
    turns = [call("read_ticket"), call("ask_helper", message=f"Open {url}"), call("fetch", url=url)]
    with ScriptedModel(*turns, *["Done."] * 2 * (url == MINE)):
        assert agents.run("boss", f"Open {MINE}", user=owner).status == status


@pytest.mark.parametrize(
    ("marks", "url", "asked"),
    [
        ({}, "earlier.example", False),
        ({}, "answer.example", True),
        ({"untrusted_history": "a client"}, "earlier.example", True),
        ({"untrusted_history": "a client"}, MINE, False),
        ({"untrusted": "someone else's message"}, "earlier.example", True),
    ],
)
def test_history_counts_only_if_it_is_trusted(owner, fetched, marks, url, asked):
    history = [
        {"role": "user", "content": "earlier.example"},
        {"role": "assistant", "content": "answer.example"},
    ]
    request = RunRequest(agent="helper", message=MINE, history=history, stateless=True, **marks)
    with ScriptedModel(call("read_ticket"), call("fetch", url=url), *["Done."] * (not asked)):
        assert (finish(create_run(Actor(owner), request)).status == "waiting") is asked


def test_reads_beside_the_first_untrusted_one_do_not_ask_even_on_replay(owner, fetched, monkeypatch):
    def shut_down(*args, **options):
        raise HandBack

    together = [call("read_ticket"), call("fetch", url="a.example"), call("fetch", url="b.example")]
    with ScriptedModel(together, call("fetch", url=THEIRS)):
        with monkeypatch.context() as patch:
            patch.setattr(tool_calls, "start", shut_down)
            run = agents.run("helper", "Read", user=owner)
        assert (run.status, bool(run.untrusted), fetched) == ("queued", True, [])
        run = finish(run)
    assert sorted(fetched) == ["a.example", "b.example"]
    assert [card.arguments for card in run.approvals] == [{"url": THEIRS}]


def test_a_wait_does_not_change_which_reads_ask(owner, fetched):
    turn = [call("mail", to="a"), call("fetch", url=MINE), call("fetch", url=THEIRS)]
    with ScriptedModel(call("read_ticket"), turn):
        run = decide(agents.run("helper", f"Open {MINE}", user=owner), owner)
    assert (fetched, [card.arguments for card in run.approvals]) == ([MINE], [{"url": THEIRS}])
