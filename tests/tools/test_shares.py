import random
from collections import Counter

import pytest

from agents.checks import check_installation
from tools.plumbing.shares import Asker, Shares

ANN, BOB, CAT = Asker("ann"), Asker("bob"), Asker("cat")
ANNS_BULK = Asker("ann", background=True)


def ask(shares, asker, count=1):
    """How many places were given out."""
    for _ in range(count):
        shares.enqueue(object(), asker)
    return len(list(shares.admit()))


def after_one_of(shares, asker):
    shares.give_back(asker)
    return [served for _, served in shares.admit()]


@pytest.mark.parametrize(("size", "alone"), [(1, 1), (2, 2), (3, 2), (4, 3), (8, 6), (32, 25), (200, 160)])
def test_someone_alone_gets_most_of_a_pool(size, alone):
    assert ask(Shares(lambda: size), ANN, 1000) == alone


def test_a_pool_that_serves_one_asker_keeps_nothing_back():
    assert ask(Shares(lambda: 32, reserve=False), ANN, 100) == 32


def test_heavy_users_leave_half_of_the_reserve_to_those_who_hold_nothing():
    shares = Shares(lambda: 200)
    assert [ask(shares, Asker(f"heavy {n}"), 500) for n in range(5)] == [160, 6, 4, 3, 2]
    assert sum(ask(shares, Asker(f"light {n}")) for n in range(100)) == 25


def test_a_single_place_goes_round():
    shares, served = Shares(lambda: 1), [ANN]
    for asker in (ANN, BOB, CAT):
        ask(shares, asker, 5)
    for _ in range(6):
        served += after_one_of(shares, served[-1])
    assert served[1:] == [ANN, BOB, CAT] * 2


def test_places_pass_to_a_newcomer_until_both_hold_as_many():
    shares = Shares(lambda: 32)
    held = [ANN] * ask(shares, ANN, 1000) + [BOB] * ask(shares, BOB, 1000)
    for _ in range(100):
        held += after_one_of(shares, held.pop(0))
    assert Counter(held) in ({ANN: 13, BOB: 13}, {ANN: 13, BOB: 12}, {ANN: 12, BOB: 13})


def test_conversations_go_ahead_of_background_work_which_keeps_one_place():
    shares = Shares(lambda: 10, reserve=False)
    held = [ANNS_BULK] * ask(shares, ANNS_BULK, 100)
    ask(shares, ANN, 100)
    for _ in range(30):
        held += after_one_of(shares, held.pop(0))
    assert Counter(held) == {ANN: 9, ANNS_BULK: 1}


def test_an_item_waits_once_and_can_leave_or_jump_its_own_queue():
    shares = Shares(lambda: 10)
    for item in "abcab":
        shares.enqueue(item, ANN)
    shares.withdraw("b", ANN)
    shares.enqueue("c", ANN, first=True)
    assert [item for item, _ in shares.admit()] == ["c", "a"]


@pytest.mark.parametrize("seed", range(10))
def test_nobody_who_holds_nothing_waits_beside_a_free_place_and_everyone_is_served(seed):
    dice = random.Random(seed)
    size = dice.randint(1, 40)
    shares, held, waiting = Shares(lambda: size), [], Counter()
    for step in range(5000):
        if step < 400 and dice.random() < 0.7:
            asker = Asker(str(int(dice.expovariate(0.3))), dice.random() < 0.3)
            shares.enqueue(step, asker)
            waiting[asker] += 1
        elif held:
            shares.give_back(held.pop(dice.randrange(len(held))))
        for _, asker in shares.admit():
            held.append(asker)
            waiting -= {asker: 1}
        assert len(held) == size or (len(held) < size and set(waiting) <= set(held))
    assert (waiting, shares.in_use) == ({}, 0)


@pytest.mark.parametrize(
    "wrong", [{"RESERVED_SHARE": 20}, {"TOOL_CONNECTIONS": "8"}, {"TOOL_CONNECTIONS": 0}]
)
def test_a_setting_that_makes_no_sense_is_named_at_start_up(wrong, settings):
    settings.STEWARD = wrong
    [error] = check_installation()
    assert (error.id, error.msg.split("'")[1]) == ("steward.E002", *wrong)
