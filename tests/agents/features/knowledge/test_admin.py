import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

import agents
from agents.features.knowledge.models import KnowledgeBase, Passage, RowSource
from agents.models import Run
from tests.agents.features.knowledge.kit import RETURNS, add_rows, index, states, titles, write
from tests.host.models import Account, Entry
from tests.support.agent_kit import grant, make_agent
from tests.support.model_server import call

HOSTILE = "<img src=x onerror=alert(1)>"


def url(name, base, *more):
    return reverse(f"admin:steward_knowledgebase_{name}", args=[base.pk, *more])


def tried(client, base, query, **form):
    found = client.post(url("try", base), {"query": query, "audience": "me"} | form).context.get("found")
    return found and [hit.title for hit in found.hits]


def test_many_files_are_uploaded_at_once_and_each_refusal_is_named(base, boss, configure):
    configure(MAX_ATTACHMENT_BYTES=100)
    files = [
        SimpleUploadedFile(name, data)
        for name, data in [("a.txt", b"A."), ("big.txt", b"x" * 101), ("b.md", b"B."), ("c.pdf", b"%PDF-")]
    ]
    page = boss.post(url("documents", base), {"files": files}, follow=True).text
    assert "“big.txt” is larger than" in page
    assert "3 files were added" in page
    index()

    assert states(base) == {"a.txt": "ready", "b.md": "ready", "c.pdf": "failed"}
    assert "1 document in policies has failed" in boss.get(reverse("admin:app_list", args=["steward"])).text
    boss.post(url("documents", base), {"retry": ""})
    assert states(base) == {"a.txt": "ready", "b.md": "ready", "c.pdf": "queued"}


def test_an_answer_saved_twice_is_one_and_an_edit_over_anothers_is_asked_about(base, boss, superuser):
    form = {"key": "answer-1", "title": "When do you open?", "text": "At nine."}
    assert [boss.post(url("answer", base), form).status_code for _ in range(2)] == [302, 302]
    document = base.documents.get()
    write(base, "answer-1", "At ten.")

    reply = boss.post(url("document", base, document.pk), form | {"text": "At 9.", "seen": document.given})

    assert "It now says “At ten.”" in reply.text
    index()
    assert titles(superuser, base, "ten") == ["When do you open?"]


def test_a_question_is_tried_as_an_audience_or_a_person(policies, boss, owner):
    Entry.objects.create(account=Account.objects.create(holder=owner, name="main"), title="My return")
    add_rows(policies, scope="owner", owner_path="account__holder")
    index()

    assert tried(boss, policies, "return", audience="users") == ["Returns"]
    assert tried(boss, policies, "return", audience="visitors") is None
    assert sorted(tried(boss, policies, "return", person="owner")) == ["My return", "Returns"]


def test_an_editor_cannot_search_as_someone_else_or_widen_who_finds_rows(policies, client, staff, owner):
    Entry.objects.create(account=Account.objects.create(holder=owner, name="main"), title="My return")
    source = add_rows(policies, scope="owner", owner_path="account__holder")
    index()
    client.force_login(grant(staff, "steward.change_knowledgebase"))

    assert tried(client, policies, "return", person="owner") == ["Returns"]
    assert client.get(url("document", policies, source.documents.get().pk)).status_code == 404
    assert "audience" not in client.get(url("change", policies)).context["adminform"].form.fields
    assert client.get(reverse("admin:steward_rowsource_change", args=[source.pk])).status_code == 403
    assert client.get(url("unanswered", policies)).status_code == 403


def test_a_viewer_changes_nothing(policies, client, staff):
    client.force_login(grant(staff, "steward.view_knowledgebase"))
    key = policies.documents.first().pk
    assert client.get(url("document", policies, key)).status_code == 200
    for address in [
        url("documents", policies),
        url("answer", policies),
        url("document_delete", policies, key),
    ]:
        assert client.post(address, {"key": "a", "title": "a", "text": "a"}).status_code == 403


def test_rows_are_added_in_the_admin(base, boss):
    address = reverse("admin:steward_rowsource_add") + f"?base={base.pk}&model=host.Entry"
    form = {"base": base.pk, "title_field": "title", "fields": ["notes"], "scope": "public"}

    assert "is not a field to filter by" in boss.post(address, form | {"filter": '{"lockd": false}'}).text
    assert boss.post(address, form | {"filter": '{"locked": false}'}).status_code == 302
    assert "already exists" in boss.post(address, form).text
    assert (RowSource.objects.get().fields, RowSource.objects.get().filter) == (["notes"], {"locked": False})


def test_unanswered_questions_are_listed_until_they_have_an_answer(policies, server, boss, owner):
    make_agent(knowledge=["policies"], search_first=True)
    server.respond = "Well."
    for question in ["Any bicycles?", "any bicycles", "Return it?", "Parcels?"]:
        agents.run("helper", question, user=owner)
    Run.objects.filter(message="Return it?").update(feedback="down")

    def listed():
        gaps = boss.get(url("unanswered", policies)).context["gaps"]
        return [(gap.question, len(gap.runs), gap.found_nothing, gap.rated_bad) for gap in gaps]

    assert listed() == [("any bicycles", 2, True, False), ("Return it?", 1, False, True)]
    boss.post(url("answer", policies), {"key": "k", "title": "Any bicycles?", "text": "No."})
    assert [question for question, *_ in listed()] == ["Return it?"]


def test_every_page_shows_a_documents_text_as_text(base, server, boss, owner):
    document = write(base, "k", f"# {HOSTILE}\n\n{RETURNS} {HOSTILE}", title=HOSTILE)
    index()
    make_agent(knowledge=["policies"])
    server.script(call("search_knowledge", query=f"return {HOSTILE}"), "Yes [1].")
    run = agents.run("helper", f"Why {HOSTILE}", user=owner)
    Run.objects.update(feedback="down")

    pages = [
        url("documents", base),
        url("unanswered", base),
        url("document", base, document.pk),
        url("document_delete", base, document.pk),
    ]
    texts = [boss.get(page).text for page in pages]
    texts += [boss.post(url("try", base), {"query": "return", "audience": "me"}).text]
    texts += [boss.get(reverse("admin:steward_run_change", args=[run.pk])).text]
    assert [(HOSTILE in text, "&lt;img src=x" in text) for text in texts] == [(False, True)] * 6


@pytest.mark.postgres
def test_a_base_is_deleted_with_all_that_it_holds_unless_an_agent_needs_it(policies, boss):
    agent = make_agent(knowledge=["policies"])
    assert "helper" in boss.get(url("delete", policies)).text
    agent.delete()

    boss.post(url("delete", policies), {"post": "yes"})
    assert (KnowledgeBase.objects.count(), Passage.objects.count()) == (0, 0)


def test_a_second_answer_to_the_same_question_is_refused(base, boss):
    boss.post(url("answer", base), {"key": "a", "title": "Any bicycles?", "text": "Only tandems."})
    reply = boss.post(url("answer", base), {"key": "b", "title": "any  bicycles", "text": "None at all."})

    assert "has an answer already: “Only tandems.”" in reply.text
    assert "None at all." in reply.text
    assert base.documents.count() == 1


def test_the_log_shows_searches_and_an_embedding_outage(server, policies, embedder, boss, owner):
    policies.embedding_preset = embedder.preset()
    policies.save()
    index()
    embedder.answer("", 503)
    write(policies, "care", "Wash it cold.")
    index()
    make_agent(knowledge=["policies"])
    server.script(call("search_knowledge", query="return"), "Yes [1].")
    run = agents.run("helper", "Hi", user=owner)

    failed = Run.objects.get(status="failed")
    assert (failed.via, failed.error_code) == ("indexing", "provider_unavailable")
    assert "compared only words" in boss.get(reverse("admin:steward_run_change", args=[run.pk])).text
    listed = boss.get(reverse("admin:steward_run_changelist"), {"tool": "search_knowledge"}).text
    assert (str(run.pk) in listed, str(failed.pk) in listed) == (True, False)
    assert 'value="search"' in boss.get(reverse("admin:steward_step_changelist")).text
