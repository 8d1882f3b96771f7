import re
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

import agents
from agents.admin.log import runs as run_list
from agents.models import Budget, Run
from tests.agents.admin.pages import CALLS, INBOX, RUNS, page_of, queries_for, words
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, fail

pytestmark = pytest.mark.postgres


@pytest.fixture
def runs(server, owner, teammate):
    make_agent("calculate")
    make_agent(name="clerk")
    server.script(call("calculate", operation="add", a=1, b=2), "Three, 100% sure.", fail(401))
    good, bad = agents.run("helper", "Sum?", user=owner), agents.run("clerk", "Invoice?", user=teammate)
    Run.objects.filter(pk=bad.pk).update(
        feedback="down", via="chat", created_at=datetime(2020, 3, 4, 23, tzinfo=UTC)
    )
    return good, bad


def listed(client, url=RUNS, **filters):
    return list(client.get(url, filters or None).context["page"].rows)


def test_runs_are_found_by_every_filter(reader, runs):
    good, bad = runs
    for expected, filters in [
        ([good, bad], {}),
        ([bad], {"agent": "clerk"}),
        ([good], {"user": "OWNER"}),
        ([bad], {"user": "teammate@example.com"}),
        ([bad], {"status": "failed"}),
        ([good], {"tool": "calculate"}),
        ([bad], {"feedback": "down"}),
        ([bad], {"via": "chat"}),
        ([bad], {"since": "2020-03-04", "until": "2020-03-04"}),
        ([good], {"since": "2020-03-05"}),
        ([good], {"conversation": good.conversation_id}),
        ([bad], {"q": "invoice"}),
        ([good], {"q": "%"}),
        ([good], {"q": good.pk}),
        ([bad], {"q": str(bad.pk)[:8]}),
        ([], {"agent": "clerk", "status": "succeeded"}),
    ]:
        assert listed(reader, **filters) == expected, filters


def test_calls_are_listed_and_filtered(reader, runs):
    assert "helper owner agent agent_call" in words(reader.get(CALLS))
    for count, filters in [
        (3, {"kind": "llm", "model": "test-model", "module": "agent", "action": "agent_call"}),
        (1, {"tool": "calculate"}),
        (1, {"user": "teammate"}),
        (1, {"status": "failed", "agent": "clerk"}),
        (0, {"until": "2020-01-01"}),
    ]:
        assert len(listed(reader, CALLS, **filters)) == count, filters


@pytest.mark.parametrize("url", [RUNS, CALLS, "/admin/steward/spending/"])
def test_a_bad_filter_is_explained(reader, runs, url):
    for filters, complaint in [
        ({"user": "nobody"}, "No user has this login"),
        ({"since": "soon"}, "Enter a valid date"),
        ({"until": "9999-12-31"}, "Enter a valid date"),
        ({"since": "2024-02-02", "until": "2024-02-01"}, "before the first day"),
        ({"agent": "a\x00"}, "Null characters"),
    ]:
        assert complaint in words(reader.get(url, filters))


def copies(run, count, apart):
    fields = {"agent": run.agent, "config": run.config, "status": "succeeded", "message": "Copy"}
    now = timezone.now()
    return Run.objects.bulk_create(Run(created_at=now - apart * n, **fields) for n in range(count))


def walk(client, query):
    pages = []
    while query:
        pages.append(client.get(RUNS + query).context["page"])
        query = pages[-1].following
    return pages


def test_paging_misses_and_repeats_nothing_among_runs_of_one_moment(reader, runs):
    made = copies(runs[0], 120, timedelta(0))
    pages = walk(reader, "?q=copy")
    assert [len(page.rows) for page in pages] == [50, 50, 20]
    assert {run for page in pages for run in page.rows} == set(made)
    for cursor in ("nonsense", "2024-13-45T00:00:00+00:00_x", f"{timezone.now().isoformat()}_x"):
        assert listed(reader, after=cursor) == listed(reader)


def test_a_search_pauses_after_so_many_runs_and_can_go_on(reader, runs, monkeypatch):
    monkeypatch.setattr(run_list, "SEARCH_REACH", 10)
    copies(runs[0], 25, timedelta(hours=1))
    assert "Search further back" in words(reader.get(RUNS, {"q": "invoice"}))
    assert [list(page.rows) for page in walk(reader, "?q=invoice")] == [[], [], [runs[1]]]


def test_no_page_counts_the_log_or_makes_more_queries_as_it_grows(boss, server, paid, runs, owner, teammate):
    def grow(name, user):
        make_agent("pay", name=name)
        Budget.objects.create(scope="agent", agent=name, tokens=10)
        server.script(call("pay", amount=1, pin="1", memo=""))
        agents.run(name, "Pay.", user=user).steps.filter(kind="tool").update(status="unknown")

    others = ["/admin/", "/admin/steward/", "/admin/steward/spending/?by=user", "/admin/steward/budget/"]
    urls = [RUNS, CALLS, INBOX, f"{INBOX}?tab=unknown", page_of(runs[0]), *others]
    grow("first", owner)
    before = {url: len(queries_for(boss, url)) for url in urls}
    grow("second", teammate)
    grow("third", owner)
    after = {url: queries_for(boss, url) for url in urls}
    assert {url: len(queries) for url, queries in after.items()} == before
    on_the_log = [
        sql for queries in after.values() for sql in queries if re.search(r'"steward_(run|step)"', sql)
    ]
    assert on_the_log
    assert not [sql for sql in on_the_log if re.search(r"COUNT\(|SUM\(|DISTINCT", sql)]


def test_a_search_finds_feedback_comments(reader, runs):
    Run.objects.filter(pk=runs[0].pk).update(feedback="down", feedback_comment="Far too Rude.")
    assert listed(reader, q="too rude") == [runs[0]]
