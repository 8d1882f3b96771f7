import threading
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from django.core.exceptions import ValidationError
from django.db import connections
from django.utils import timezone

from agents.features.triggers import cron, pausing, schedules, starting, upkeep
from agents.features.triggers.models import Firing, Trigger
from agents.models import Run
from agents.testing import ScriptedModel
from tests.agents.features.triggers.kit import fresh, make_trigger, outcomes, press, work

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
SPRING, AUTUMN = "2027-03-27 22:30", "2027-10-30 21:30"  # in UTC, before Berlin's clocks change


@pytest.mark.parametrize(
    ("line", "after", "expected"),
    [
        ("30 2 * * *", SPRING, ["28 03:00 CEST", "29 02:30 CEST"]),
        ("30 2 * * *", AUTUMN, ["31 02:30 CEST", "01 02:30 CET"]),
        ("30 2 * * *", "2027-10-31 01:10", ["01 02:30 CET"]),  # from within the repeated hour
        ("0 2,3 * * *", SPRING, ["28 03:00 CEST", "29 02:00 CEST"]),
        ("0 */2 * * *", SPRING, ["28 00:00 CET", "28 03:00 CEST", "28 04:00 CEST"]),
        ("0 */2 * * *", AUTUMN, ["31 00:00 CEST", "31 02:00 CEST", "31 04:00 CET"]),
        ("*/30 2 * * *", AUTUMN, ["31 02:00 CEST", "31 02:30 CEST", "01 02:00 CET"]),
        ("0 * * * *", AUTUMN, ["31 00:00 CEST", "31 01:00 CEST", "31 02:00 CEST", "31 02:00 CET"]),
    ],
)
def test_a_clock_change_neither_skips_nor_doubles_a_time(line, after, expected):
    def shown(moments):
        return [f"{each.astimezone(cron.zone_named('Europe/Berlin')):%d %H:%M %Z}" for each in moments]

    moments = [datetime.fromisoformat(after).replace(tzinfo=UTC)]
    assert shown(islice(cron.times(line, "Europe/Berlin", moments[0]), len(expected))) == expected
    for _ in expected:  # as workers do it, each time from just after the last
        moments.append(next(cron.times(line, "Europe/Berlin", moments[-1] + timedelta(seconds=1.5))))
    assert shown(moments[1:]) == expected


@pytest.mark.parametrize(
    "line", ["daily", "* * * * * *", "61 * * * *", "0 0 31 2 *", "0 0 * * ١", "*/0 * * * *"]
)
def test_a_bad_line_is_refused(line):
    with pytest.raises(ValidationError):
        cron.validate_line(line)


def make_due(ago):
    Trigger.objects.update(next_at=timezone.now() - ago)


@pytest.fixture
def weekly(bot):
    return make_trigger(
        bot, "weekly", schedule="0 8 * * 1", timezone="Asia/Jakarta", mail_to=["a@example.com"]
    )


def test_after_downtime_it_runs_once_and_mails_the_answer(weekly, mailoutbox):
    monday = weekly.next_at
    assert (monday.weekday(), monday.hour, monday.minute) == (0, 1, 0)
    schedules.fire_due()
    assert outcomes() == []
    make_due(timedelta(weeks=3))
    assert "has not fired" in next(upkeep.check()).text
    with ScriptedModel("Sales were good."):
        for _ in range(3):
            schedules.fire_due()
            work()
    assert [(mail.subject, mail.body) for mail in mailoutbox] == [("weekly", "Sales were good.")]
    assert (fresh(weekly).next_at, Run.objects.get().untrusted) == (monday, "")


def test_it_does_not_overlap_itself(weekly, boss):
    with ScriptedModel("One", "Two"):
        for days in (3, 2):
            make_due(timedelta(days=days))
            schedules.fire_due()
            starting.start_waiting()
        assert "An earlier firing has not ended." in press(boss, weekly, "run").text
        work()
        make_due(timedelta(days=1))
        schedules.fire_due()
        work()
    assert outcomes() == ["succeeded", "skipped", "succeeded"]


@pytest.mark.parametrize("change", [{"active": False}, {"schedule": "0 9 * * 1"}, {"timezone": "UTC"}, None])
def test_time_spent_off_paused_or_on_another_schedule_is_not_made_up(weekly, change):
    before = {name: getattr(weekly, name) for name in change or ()}
    make_due(timedelta(days=1))
    for values in (change, before) if change else ():
        vars(weekly).update(values)
        weekly.save()
        schedules.fire_due()
    if not change:
        pausing.pause(weekly, "failures", "It failed.")
        schedules.fire_due()
        pausing.resume(weekly)
        schedules.fire_due()
    assert outcomes() == []
    assert fresh(weekly).next_at > timezone.now()


def test_another_edit_does_not_lose_a_time_that_is_due(weekly):
    make_due(timedelta(seconds=1))
    weekly.message = "Be brief."
    weekly.save()
    schedules.fire_due()
    assert outcomes() == ["waiting"]


def test_it_works_without_time_zone_support(bot, settings):
    settings.USE_TZ = False
    trigger = make_trigger(bot, schedule="0 8 * * *", timezone="Asia/Jakarta")
    assert (trigger.next_at.hour, trigger.next_at.tzinfo) == (1, None)


@pytest.mark.django_db(transaction=True)
def test_many_workers_at_once_fire_it_once(weekly):
    def worker():
        together.wait()
        schedules.fire_due()
        connections.close_all()

    make_due(timedelta(seconds=1))
    together, threads = threading.Barrier(6), [threading.Thread(target=worker) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert Firing.objects.count() == 1
