from datetime import datetime
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.utils import timezone as site_timezone
from django.utils.translation import gettext_lazy as _

from tools.contract import ToolError
from tools.decorator import tool


@tool(effect="read", visitors=True, label=_("Current time"))
def current_time(timezone: str | None = None) -> dict[str, str]:
    """Tell the current date, time and weekday.

    Args:
        timezone: An IANA time zone such as Europe/Paris or UTC. Leave it out for the site's own.
    """
    zone = _zone(timezone) if timezone else site_timezone.get_default_timezone()
    now = datetime.now(zone)
    return {"datetime": now.isoformat(timespec="seconds"), "weekday": f"{now:%A}", "timezone": str(zone)}


def _zone(name: str) -> ZoneInfo:
    # Looked up in the list, because ZoneInfo treats its argument as a file path.
    zones, key = _zones(), name[:64].strip().lower().replace(" ", "_")
    if key in zones:
        return ZoneInfo(zones[key])
    close = [zone for zone in zones if zone.endswith(f"/{key}")] or get_close_matches(key, zones, n=1)
    example = zones[close[0]] if close else "Europe/Paris"
    raise ToolError(f"timezone: there is no time zone {name[:64]!r}. Use an IANA name such as {example}.")


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}
