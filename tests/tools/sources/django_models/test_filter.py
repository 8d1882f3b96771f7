"""A source's filter binds every operation and every side door."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils import timezone

from tests.host.models import Account, Entry, Topic
from tests.tools.sources.django_models.ledger import ACCOUNTS, BY_ADMIN, ENTRIES, Tools
from tests.tools.sources.django_models.test_admin_form import ADD, CHANGE, POSTED
from tools.models.model_sources import ModelSource

pytestmark = pytest.mark.postgres

OUT_OF_REACH = "This would put the record out of the user's reach. Nothing was saved."
MISSING = "No entry with this id was found."
PUBLIC = {
    "scope": "public",
    "owner_path": "",
    "operations": ["search", "get", "aggregate"],
    "writable_fields": [],
}


@pytest.fixture(params=["owner", "admin", "public"])
def expenses(request, books, owner, superuser):
    """The tools of each scope under a filter that leaves out the entry "Pay", and who calls them."""
    settings, user = {
        "owner": ({}, owner),
        "admin": (BY_ADMIN, superuser),
        "public": (PUBLIC | {"readable_fields": ["title", "kind", "amount"]}, None),
    }[request.param]
    return Tools(ENTRIES, **settings, filter={"kind": "out", "account__name": "Daily"}), user


def test_no_read_shows_a_row_that_the_filter_leaves_out(books, expenses):
    tools, user = expenses
    assert {row["title"] for row in tools.call("search", user)["rows"]} == {"Food", "Rent March"}
    assert tools.call("search", user, query="Pay")["total"] == 0
    assert tools.call("search", user, filters={"kind": "in"})["total"] == 0
    assert tools.call("get", user, id=str(books.pay.pk)) == MISSING
    assert tools.call("aggregate", user, function="count", group_by="kind")["groups"] == [
        {"group": "out", "count": 2}
    ]


@pytest.mark.parametrize("expenses", ["owner", "admin"], indirect=True)
def test_no_write_reaches_such_a_row_or_makes_one(books, expenses):
    tools, user = expenses
    new = {"account": books.mine.pk, "title": "Tip", "kind": "in"}
    for attempt in (tools.preview, tools.call):
        assert attempt("update", user, id=str(books.pay.pk), title="Mine") == MISSING
        assert attempt("delete", user, id=str(books.pay.pk)) == MISSING
        assert attempt("update", user, id=str(books.food.pk), kind="in") == OUT_OF_REACH
        assert attempt("create", user, **new) == OUT_OF_REACH
    assert [entry.title for entry in Entry.objects.filter(kind="in")] == ["Pay"]
    assert tools.call("create", user, **new | {"kind": "out"})["title"] == "Tip"


def test_a_default_that_the_filter_leaves_out_undoes_the_write(books, owner):
    tools = Tools(ENTRIES, filter={"kind": "in"})
    assert tools.call("create", owner, account=books.mine.pk, title="Tip") == OUT_OF_REACH
    assert not Entry.objects.filter(title="Tip").exists()


def test_a_row_that_is_left_out_is_not_reached_as_a_related_row_or_a_child(db):
    shown, hidden = Topic.objects.create(name="Shown"), Topic.objects.create(name="Unreleased", margin=1)
    Topic.objects.filter(pk=shown.pk).update(parent=hidden)
    Topic.objects.create(name="Draft", margin=1, parent=shown)
    settings = {"name": "topics", "model": "host.Topic", "readable_fields": ["name", "parent__name"]} | PUBLIC
    tools = Tools(settings, children=["parts__name"], filter={"margin": 0})
    assert tools.call("search", None)["rows"] == [
        {"id": shown.pk, "name": "Shown", "parent__name": None, "parts": []}
    ]
    assert tools.call("search", None, query="Unreleased")["total"] == 0


def test_now_is_the_moment_of_the_call(books, owner):
    tools = Tools(ENTRIES, filter={"booked_at__lte": "now"})
    Entry.objects.update(booked_at=timezone.now() + timedelta(days=1))
    assert tools.call("search", owner)["total"] == 0
    Entry.objects.update(booked_at=timezone.now())
    assert tools.call("search", owner)["total"] == 3


@pytest.mark.parametrize(
    "given",
    [{"knid": "out"}, {"kind__not": "Income"}, {"kind__regex": "o"}, {"account__api_token": ""}, [], None],
)
def test_a_filter_that_cannot_be_applied_gives_no_tools(db, given):
    with pytest.raises(ValidationError) as error:
        Tools(ENTRIES, filter=given)
    assert list(error.value.error_dict) == ["filter"]
    ModelSource.objects.create(**ENTRIES, filter=given or ["kind"])
    assert list(ModelSource.load_tools()) == []


def test_the_admin_keeps_a_filter_and_names_a_mistake(client, superuser):
    client.force_login(superuser)
    address = f"{reverse(ADD)}?model=host.Account"
    assert "not valid JSON" in client.post(address, POSTED | {"filter": "tier = 2"}).text
    assert "“teir” is not a field" in client.post(address, POSTED | {"filter": '{"teir": 2}'}).text
    client.post(address, POSTED | {"filter": '{"tier": 2}'})
    source = ModelSource.objects.get()
    assert source.filter == {"tier": 2}
    client.post(reverse(CHANGE, args=[source.pk]), POSTED | {"filter": ""})
    assert ModelSource.objects.get().filter == {}


def test_rows_that_the_admin_hides_may_be_published_once_the_filter_leaves_them_out(
    books, superuser, monkeypatch
):
    shown = Account.objects.exclude(name="Hidden")
    monkeypatch.setattr("tests.host.admin.AccountAdmin.get_queryset", lambda *_: shown)
    with pytest.raises(ValidationError, match="cannot publish"):
        ModelSource(**ACCOUNTS).check_publisher(superuser)
    ModelSource(**ACCOUNTS, filter={"name__not": "Hidden"}).check_publisher(superuser)
