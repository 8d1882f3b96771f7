"""The times that a cron line means in a time zone."""

import functools
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _


@functools.cache
def zones() -> set[str]:
    """Without two files that are no places. "localtime" can differ from one worker to the next."""
    return available_timezones() - {"localtime", "Factory"}


def times(line: str, zone: str, after: datetime) -> Iterator[datetime]:
    """In UTC, or in local time on a site without `USE_TZ`."""
    last = after.astimezone(UTC)
    for local in CronSim(_by_the_wall_clock(line), last.astimezone(zone_named(zone))):
        # During an hour that is repeated, cronsim offers the time of its first pass again.
        if (moment := local.astimezone(UTC)) > last:
            last = moment
            yield moment if after.tzinfo else timezone.make_naive(moment, timezone.get_default_timezone())


def zone_named(name: str) -> ZoneInfo:
    return ZoneInfo(name) if name else timezone.get_default_timezone()


def _by_the_wall_clock(line: str) -> str:
    """Like Debian, cronsim lets a clock change skip or double "0 */2 * * *", but not "0 0-23/2 * * *"."""
    minute, hour, *rest = line.split()
    if hour == "*":
        return line
    return " ".join([re.sub(r"^\*", "0-59", minute), re.sub(r"^\*", "0-23", hour), *rest])


def validate_line(line: str) -> None:
    if len(line.split()) != 5:
        raise ValidationError(
            _("Give five parts: minute, hour, day, month and weekday. “0 8 * * 1” is Monday at 08:00.")
        )
    try:
        next(CronSim(line, datetime.now(UTC)))
    except CronSimError as error:
        raise ValidationError(_("This is not a cron line: %s.") % str(error).lower()) from None
    except StopIteration:
        raise ValidationError(_("This time never comes. Check the day and the month.")) from None


def validate_zone(name: str) -> None:
    if name not in zones():
        raise ValidationError(_("Give a time zone such as Europe/Berlin or UTC."))
