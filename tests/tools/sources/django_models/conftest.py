from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tests.host.models import Account, Entry, Topic
from tests.tools.sources.django_models.ledger import ACCOUNTS, ENTRIES, Tools


@pytest.fixture
def books(owner, outsider):
    mine = Account.objects.create(holder=owner, name="Daily", balance=10)
    theirs = Account.objects.create(holder=outsider, name="Hidden", iban="XX1", balance=999)
    topic = Topic.objects.create(name="Home", margin=7)

    def entry(account, title, amount, day, **fields):
        booked = datetime(2026, *day, 15, 30, 5, 123, tzinfo=UTC)
        return Entry.objects.create(account=account, title=title, amount=amount, booked_at=booked, **fields)

    return SimpleNamespace(
        mine=mine,
        theirs=theirs,
        topic=topic,
        rent=entry(mine, "Rent March", "500.10", (3, 1), topic=topic, payee=theirs),
        food=entry(mine, "Food", "20.20", (3, 31), payee=mine),
        pay=entry(mine, "Pay", "900", (4, 2), kind="in"),
        secret=entry(theirs, "Rent secret", "77", (3, 5)),
    )


@pytest.fixture
def entries():
    return Tools(ENTRIES)


@pytest.fixture
def accounts():
    return Tools(ACCOUNTS)
