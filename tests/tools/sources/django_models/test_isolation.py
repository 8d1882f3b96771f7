"""One customer's answers are the same whatever the other's data is, and that data stays as it was."""

import uuid
from collections import Counter
from datetime import UTC, datetime

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.host.models import Account, Entry, Topic
from tests.tools.sources.django_models.ledger import ACCOUNTS, ALL, ENTRIES, Tools

pytestmark = pytest.mark.postgres

# Few values, shared by the data and the arguments, so that guesses about the other customer often hit.
WORDS = ["rent", "Food", "a", "outsider@example.com", "%", "' OR 1=1 --"]
NUMBERS = [0, 5, 20.5, 999]
MINE, LINKED, THEIRS = 9001, 9002, 9003
KEYS = [MINE, MINE, LINKED, THEIRS, 9004, 9005]
ENTRY_KEYS = [str(uuid.UUID(int=number)) for number in (1, 2, 3, 4, 5, 6)]

words, numbers = st.sampled_from(WORDS), st.sampled_from(NUMBERS)
their_entry = st.fixed_dictionaries(
    {
        "title": words,
        "amount": numbers,
        "kind": st.sampled_from(["in", "out"]),
        "topic_id": st.sampled_from([None, 9005]),
        "booked_at": st.sampled_from([None, datetime(2026, 3, 1, tzinfo=UTC)]),
    }
)
their_data = st.tuples(words, numbers, st.lists(their_entry, min_size=1, max_size=3))


def value_for(name, schema):
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    if kind == "object":
        fields = {key: value_for(key, item) for key, item in schema["properties"].items()}
        required = schema.get("required", [])
        some = st.lists(st.sampled_from(list(fields)), max_size=2)
        return some.flatmap(lambda keys: st.fixed_dictionaries({k: fields[k] for k in [*required, *keys]}))
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if name == "page":
        return st.integers(1, 2)
    if kind == "string" and name == "id":
        return st.sampled_from(ENTRY_KEYS)
    if "YYYY" in schema.get("description", ""):
        return st.sampled_from(["2026-03-01", "2026-03-02T10:00", "0001-01-01", "9999-12-31", "soon"])
    value = {
        "string": words | st.text(max_size=3),
        "number": numbers | st.just(1e200),
        "integer": st.sampled_from([*KEYS, 10**20]),
        "boolean": st.booleans(),
    }[kind]
    return value | st.none() if "null" in schema["type"] else value


def play(calls, owner, outsider, data):
    """The answers to the calls, in a world where the other customer has this data."""
    name, balance, entries = data
    with transaction.atomic():
        Account.objects.filter(pk=LINKED).update(name=f"{name} ", balance=balance)
        if entries:
            Account.objects.create(pk=THEIRS, holder=outsider, name=name, balance=balance, iban=name)
        for key, fields in zip(ENTRY_KEYS[3:], entries, strict=False):
            Entry.objects.create(pk=key, account_id=THEIRS, **fields)
        theirs = [Account.objects.filter(holder=outsider), Entry.objects.filter(account__holder=outsider)]
        before = [list(rows.order_by("pk").values()) for rows in theirs]
        answers = []
        for tools, verb, args in calls:
            with transaction.atomic():
                answer = [tools.preview(verb, owner, **args), tools.call(verb, owner, **args)]
                assert [list(rows.order_by("pk").values()) for rows in theirs] == before
                transaction.set_rollback(True)
            if verb == "create" and isinstance(answer[1], dict):
                del answer[1]["id"]  # from the database's counter, or random
            answers.append(answer)
        transaction.set_rollback(True)
    return answers


@pytest.mark.parametrize("verb", ALL)
def test_one_customer_never_learns_or_changes_anything_of_the_others(owner, outsider, verb, caplog):
    Topic.objects.create(pk=9005, name="rent")
    Account.objects.create(pk=MINE, holder=owner, name="a", balance=5)
    Account.objects.create(pk=LINKED, holder=outsider, name="linked")
    for key, payee, title in zip(ENTRY_KEYS, [LINKED, MINE, None], WORDS, strict=False):
        Entry.objects.create(pk=key, account_id=MINE, payee_id=payee, title=title, amount=5)
    call = st.one_of(
        st.tuples(st.just(tools), st.just(verb), value_for("", tools[verb].parameters()))
        for tools in (Tools(ENTRIES, page_size=2), Tools(ACCOUNTS))
    )
    seen = Counter()

    @settings(
        max_examples=30 if verb in ("search", "aggregate") else 10,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(call, min_size=5, max_size=5), their_data)
    def check(calls, data):
        answers = play(calls, owner, outsider, data)
        assert answers == play(calls, owner, outsider, ("nothing", 1, []))
        for _preview, answer in answers:
            seen[type(answer)] += 1

    check()
    assert not caplog.records, "a call crashed"
    assert seen[dict] >= 5, "too few calls succeeded to show anything"
