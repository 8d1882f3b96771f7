"""Knowledge over REST, in the terminal and in the configuration file."""

import io

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from agents.features.knowledge.models import KnowledgeBase
from tests.agents.api.conftest import error_of, with_key
from tests.agents.features.knowledge.kit import add_rows, index, states
from tests.host.models import Account, Entry
from tests.support.agent_kit import grant

DOCUMENTS, SEARCH = "knowledge/policies/documents/", "knowledge/policies/search/"


def steward(*arguments):
    out = io.StringIO()
    call_command("steward", *map(str, arguments), stdout=out, stderr=out)
    return out.getvalue()


def found(api, query):
    return [each["document"] for each in api.call("POST", SEARCH, {"query": query}).json()["results"]]


def test_documents_are_added_listed_searched_and_deleted_over_rest(base, superuser, owner):
    editor, reader = with_key(superuser, "all"), with_key(owner)
    typed = editor.call(
        "POST", DOCUMENTS, {"key": "help/hours", "title": "Hours", "text": "We open at 9.", "url": "/hours"}
    )
    sent = editor.call(
        "POST", DOCUMENTS, form={"file": SimpleUploadedFile("care.md", b"# Wool\n\nWash cold.")}
    )
    assert [(each.status_code, each.json()["status"]) for each in (typed, sent)] == [(201, "queued")] * 2
    index()

    assert [
        (each["key"], each["status"], each["passages"]) for each in editor.read(DOCUMENTS)["results"]
    ] == [("help/hours", "ready", 1), ("care.md", "ready", 1)]
    assert reader.call("POST", SEARCH, {"query": "washing"}).json()["results"] == [
        {
            "document": "care.md",
            "title": "care",
            "headings": "Wool",
            "page": None,
            "url": "",
            "text": "Wash cold.",
            "score": 1,
        }
    ]
    assert editor.call("DELETE", f"{DOCUMENTS}help/hours/").status_code == 204
    assert found(reader, "open wash") == ["care.md"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (SEARCH, {"query": " "}),
        (SEARCH, {"query": "a", "limit": 51}),
        (SEARCH, {"query": "a" * 2001}),
        (DOCUMENTS, {"key": "", "text": "a"}),
        (DOCUMENTS, {"key": "a", "text": " "}),
        (DOCUMENTS, {"key": "a"}),
    ],
)
def test_bad_requests_are_refused(base, superuser, path, body):
    assert error_of(with_key(superuser, "all").call("POST", path, body)) == (400, "invalid_request")


def test_an_editor_reaches_only_bases_and_rows_that_they_may_read(base, owner, staff, superuser):
    Entry.objects.create(account=Account.objects.create(holder=owner, name="main"), title="Private")
    add_rows(base, scope="owner", owner_path="account__holder")
    index()
    editor = with_key(grant(staff, "steward.change_knowledgebase"), "all")
    address = f"{DOCUMENTS}{base.documents.get().key}/"

    assert (editor.read(DOCUMENTS)["results"], editor.call("GET", address).status_code) == ([], 404)
    assert error_of(with_key(superuser, "all").call("DELETE", address)) == (409, "document_has_source")
    KnowledgeBase.objects.update(audience="groups")
    assert editor.call("POST", DOCUMENTS, {"key": "a", "text": "a"}).status_code == 404
    assert editor.call("POST", SEARCH, {"query": "a"}).status_code == 404


def test_nobody_gives_an_agent_a_base_that_they_cannot_read(base, staff):
    KnowledgeBase.objects.update(audience="groups")
    editor = with_key(grant(staff, "steward.add_agent"), "all")
    assert editor.call("POST", "agents/", {"name": "mine", "knowledge": ["policies"]}).status_code == 403


def test_a_folder_is_added_and_searched_in_the_terminal(base, superuser, tmp_path):
    (tmp_path / "care").mkdir()
    (tmp_path / "care/wool.txt").write_text("Wash cold.\x1b[2J")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    assert steward("knowledge", "add", "policies", tmp_path) == "[1/1] care/wool.txt: ready, 1 passage\n"
    printed = steward("knowledge", "search", "policies", "washing")
    assert printed.startswith("1.00  wool (care/wool.txt)\nWash cold.")
    assert "\x1b" not in printed

    (tmp_path / "broken.pdf").write_bytes(b"%PDF-")
    with pytest.raises(CommandError, match="1 of 2 files"):
        steward("knowledge", "add", "policies", tmp_path)
    assert states(base) == {"care/wool.txt": "ready", "broken.pdf": "failed"}
    with pytest.raises(CommandError, match="There are: policies"):
        steward("knowledge", "search", "policy", "wash")


def test_bases_and_their_sources_go_through_the_configuration_file(base, superuser, tmp_path):
    given = """
        version: 1
        providers: [{name: local, kind: compatible, base_url: "http://127.0.0.1:9/v1"}]
        presets: [{key: chat, provider: local, model: a}, {key: small, provider: local, model: b}]
        agents: [{name: support, audience: users, knowledge: [help], search_first: true}]
        knowledge:
          - name: help
            language: id
            audience: visitors
            embedding_preset: small
            web: [{url: "https://shop.example/sitemap.xml", refresh_hours: 6}]
            rows: [{model: host.Entry, title_field: title, fields: [notes], scope: public, filter: {risk: 0}}]
    """
    (file := tmp_path / "steward.yaml").write_text(given)
    steward("import", file)
    exported = steward("export")

    assert yaml.safe_load(exported)["knowledge"][0] == yaml.safe_load(given)["knowledge"][0]
    file.write_text(exported)
    steward("import", file)
    assert steward("export") == exported
