"""Rows stay in step, and each person finds only what they may read at that moment."""

import random
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from agents.features.knowledge.index import words
from agents.features.knowledge.models import RowSource
from tests.agents.features.knowledge.kit import add_rows, hits, index, later, titles
from tests.host.models import Account, Currency, Entry
from tests.support.agent_kit import grant

pytestmark = pytest.mark.postgres

OWN = {"scope": "owner", "owner_path": "account__holder"}


def entry(holder, title, notes="", **fields):
    account, _ = Account.objects.get_or_create(holder=holder, name="main")
    return Entry.objects.create(account=account, title=title, notes=notes, **fields)


def test_rows_follow_saves_and_deletions_and_the_pass_catches_an_update(base, owner):
    first = entry(owner, "First", "A torn sleeve")
    add_rows(base)
    index()
    second = entry(owner, "Second", "A torn collar")
    first.notes = "A lost button"
    first.save()
    index()
    assert (titles(owner, base, "torn"), titles(owner, base, "button")) == (["Second"], ["First"])

    second.delete()
    Entry.objects.update(notes="A broken zip")
    assert titles(owner, base, "torn") == []
    later()
    assert (titles(owner, base, "zip"), titles(owner, base, "button")) == (["First"], [])
    assert base.documents.count() == 1


def test_a_row_that_leaves_the_filter_is_gone_before_anything_is_indexed(base, owner):
    tomorrow = timezone.now() + timedelta(days=1)
    entry(owner, "Out", "sale", booked_at=timezone.now())
    entry(owner, "Soon", "sale", booked_at=tomorrow)
    add_rows(base, filter={"locked": False, "booked_at__lte": "now"})
    index()
    assert titles(owner, base, "sale") == ["Out"]

    Entry.objects.update(locked=True)
    assert titles(owner, base, "sale") == []


def test_only_the_chosen_fields_are_found_and_one_that_is_taken_out_goes_at_once(base, owner):
    entry(owner, "Hoodie", "<p>Soft <b>fleece</b></p><script>evil()</script>", risk=4711, kind="in")
    source = add_rows(base, fields=["notes", "kind"])
    index()
    assert [hit.text for hit in hits(owner, base, "fleece 4711")] == ["Notes:\nSoft fleece\nKind: Income"]

    source.fields = ["kind"]
    source.save()
    assert titles(owner, base, "fleece") == []


@pytest.mark.parametrize(("model", "field"), [("host.Currency", "code"), ("host.Account", "name")])
def test_keys_may_be_text_or_numbers(base, owner, model, field):
    Account.objects.create(holder=owner, name="EUR", currency=Currency.objects.create(code="EUR"))
    add_rows(base, model, title_field=field, fields=[])
    index()
    assert titles(owner, base, "eur") == ["EUR"]


def test_staff_find_what_the_admin_shows_them(base, owner, staff, superuser):
    entry(owner, "Plain", "audit").account.members.add(staff)
    entry(owner, "Risky", "audit", risk=90)
    add_rows(base, scope="admin")
    index()

    assert titles(owner, base, "audit") == titles(staff, base, "audit") == []
    assert titles(grant(staff, "host.view_entry"), base, "audit") == ["Plain"]
    assert sorted(titles(superuser, base, "audit")) == ["Plain", "Risky"]


def test_ones_own_row_is_found_behind_any_number_of_better_ones(base, owner, outsider, monkeypatch):
    monkeypatch.setattr(words, "CANDIDATES", 150)
    mine = entry(owner, "Mine", "My parcel came, but the box was wet and the label was unreadable.")
    theirs = entry(outsider, "Parcel")
    Entry.objects.bulk_create(
        Entry(account=theirs.account, title="Late parcel", notes="Late parcel") for _ in range(120)
    )
    add_rows(base, **OWN)
    index()

    assert [hit.document for hit in hits(owner, base, "late parcel", 1)] == [f"host.Entry:{mine.pk}"]


def test_rows_are_withheld_while_their_source_does_not_fit_the_model(base, owner):
    entry(owner, "Mine", "secret")
    add_rows(base, **OWN)
    index()
    RowSource.objects.update(owner_path="renamed")

    assert titles(owner, base, "secret") == []
    later()
    assert RowSource.objects.get().error


@pytest.mark.parametrize(
    ("fields", "culprit"),
    [
        ({"filter": {"publshed": True}}, "filter"),
        ({"filter": {"kind__not": "inn"}}, "filter"),
        ({"filter": {"locked": "perhaps"}}, "filter"),
        ({"filter": ["locked"]}, "filter"),
        ({"title_field": "nothing"}, "title_field"),
        ({"fields": ["account__name"], **OWN}, "fields"),
        ({"scope": "owner"}, "owner_path"),
        ({"model": "auth.User", "title_field": "username", "fields": ["password"]}, "fields"),
    ],
)
def test_a_source_that_could_show_too_much_is_refused(base, fields, culprit):
    with pytest.raises(ValidationError) as refusal:
        add_rows(base, **fields)
    assert culprit in refusal.value.message_dict


@pytest.mark.parametrize("seed", range(4))
def test_no_query_returns_another_customers_passage(base, owner, teammate, outsider, embedder, seed):
    """Rows are added, edited, handed over and deleted, with and without signals, and the index lags."""
    chance, people = random.Random(seed), [owner, teammate, outsider]
    accounts = [Account.objects.create(holder=person, name="main") for person in people]
    vocabulary = ["parcel", "refund", "wash", "late", "torn", "退款", "'", '"', "OR", "*"]
    base.embedding_preset = embedder.preset() if seed % 2 else None
    base.save()
    add_rows(base, **OWN)

    def text():
        return " ".join(chance.choices(vocabulary, k=chance.randint(1, 5)))

    def some():
        return Entry.objects.filter(title=f"t{chance.randrange(5)}")

    def add():
        Entry.objects.create(account=chance.choice(accounts), title=f"t{chance.randrange(5)}", notes=text())

    moves = [add, add, add, index, later, lambda: some().delete(), lambda: some().update(notes=text())]
    moves += [lambda: some().update(account=chance.choice(accounts))] * 2
    found = 0
    for move in [*[add] * 8, index, *chance.choices(moves, k=25)]:
        move()
        person = chance.choice(people)
        own = {f"host.Entry:{row.pk}" for row in Entry.objects.filter(account__holder=person)}
        keys = {hit.document for hit in hits(person, base, text(), 50)}
        assert keys <= own
        found += len(keys)
    assert found > 5
