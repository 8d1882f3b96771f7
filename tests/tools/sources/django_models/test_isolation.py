"""One customer's answers are the same whatever the other's data is, and that data stays as it was."""

import uuid
from datetime import UTC, datetime
from random import Random

import pytest
from django.db import transaction

from tests.host.models import Account, Entry, Topic
from tests.tools.sources.django_models.ledger import ACCOUNTS, ALL, ENTRIES, Tools

pytestmark = pytest.mark.postgres

# Few values, shared by the data and the arguments, so that guesses about the other customer often hit.
WORDS = ["rent", "Food", "a", "%", "' OR 1=1 --"]
NUMBERS = [0, 5, 20.5, 999]
DATES = ["2026-03-01", "2026-03-01", "2026-03-02T10:00", "0001-01-01", "9999-12-31", "soon"]
MINE, LINKED, THEIRS, MISSING = 9001, 9002, 9003, 9004
ENTRY_KEYS = [str(uuid.UUID(int=number)) for number in range(1, 6)]  # three of mine, then theirs


def generate(random, schema, name=""):
    types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    if "object" in types:
        fields = schema["properties"]
        names = [
            *schema.get("required", []),
            *random.sample(list(fields), min(len(fields), 1 if name else 2)),
        ]
        return {key: generate(random, fields[key], key) for key in names}
    if "enum" in schema:
        return random.choice(schema["enum"])
    if name == "page":
        return random.choice([1, 1, 2])
    if name == "id" and "string" in types:
        return random.choice(ENTRY_KEYS)
    if "YYYY" in schema.get("description", ""):
        return random.choice(DATES)
    pools = {
        "string": [*WORDS, "outsider@example.com", "", "é\x00"],
        "number": [*NUMBERS, 1e200],
        "integer": [MINE, MINE, MINE, LINKED, THEIRS, THEIRS, MISSING, 10**20],
        "boolean": [True, False],
        "null": [None],
    }
    return random.choice([value for kind in types for value in pools[kind]])


def give_data(random, outsider):
    names = random.sample(WORDS, 2)
    Account.objects.filter(pk=LINKED).update(name=names[0], balance=random.choice(NUMBERS[1:]))
    Account.objects.create(pk=THEIRS, holder=outsider, name=names[1], balance=random.choice(NUMBERS))
    for key in ENTRY_KEYS[3:]:
        Entry.objects.create(
            pk=key,
            account_id=random.choice([LINKED, THEIRS]),
            title=random.choice(WORDS),
            amount=random.choice(NUMBERS),
            topic_id=random.choice([None, MINE]),
            booked_at=datetime(2026, 3, 1, tzinfo=UTC),
        )


def play(calls, owner, outsider):
    """Each call's approval card and answer. Every call starts from the same data."""
    theirs = [Account.objects.filter(holder=outsider), Entry.objects.filter(account__holder=outsider)]
    before = [list(rows.order_by("pk").values()) for rows in theirs]
    answers = []
    for tools, verb, args in calls:
        with transaction.atomic():
            card, answer = tools.preview(verb, owner, **args), tools.call(verb, owner, **args)
            assert [list(rows.order_by("pk").values()) for rows in theirs] == before, args
            transaction.set_rollback(True)
        if verb == "create" and isinstance(answer, dict):
            del answer["id"]  # from the database's counter, or random
        answers.append((args, card, answer))
    return answers


@pytest.mark.parametrize("verb", ALL)
@pytest.mark.slow
def test_one_customer_never_learns_or_changes_anything_of_the_others(owner, outsider, verb, caplog):
    Topic.objects.create(pk=MINE, name="rent")
    Account.objects.create(pk=MINE, holder=owner, name="Daily", balance=5)
    Account.objects.create(pk=LINKED, holder=outsider, name="Linked")
    for key, payee, title in zip(ENTRY_KEYS, [LINKED, MINE, None], WORDS, strict=False):
        Entry.objects.create(pk=key, account_id=MINE, payee_id=payee, title=title, amount=5)

    random, entries, accounts = Random(verb), Tools(ENTRIES, page_size=2), Tools(ACCOUNTS)
    sources = [entries, entries, accounts] * {"get": 5, "delete": 5}.get(verb, 20)
    calls = [(tools, verb, generate(random, tools[verb].parameters())) for tools in sources]
    expected = play(calls, owner, outsider)
    for _ in range(2):
        with transaction.atomic():
            give_data(random, outsider)
            assert play(calls, owner, outsider) == expected
            transaction.set_rollback(True)

    assert not caplog.records, "a call crashed"
    succeeded = sum(isinstance(answer, dict) for _args, _card, answer in expected)
    assert succeeded > len(calls) / 6, "too few calls succeeded to show anything"
