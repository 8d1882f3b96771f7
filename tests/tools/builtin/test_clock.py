from datetime import UTC, datetime, timedelta

import pytest

from tools.builtin.clock import current_time
from tools.testing import call_tool


def test_it_tells_the_time_in_the_named_zone(db):
    before = datetime.now(UTC).replace(microsecond=0)
    result = call_tool("current_time", {"timezone": "asia/kolkata"})["result"]
    told = datetime.fromisoformat(result["datetime"])
    assert before <= told <= datetime.now(UTC)
    assert told.utcoffset() == timedelta(hours=5, minutes=30)
    assert (result["timezone"], result["weekday"]) == ("Asia/Kolkata", f"{told:%A}")


def test_the_sites_zone_is_the_default(settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    assert call_tool(current_time)["result"]["datetime"].endswith("+09:00")


@pytest.mark.parametrize(("name", "hint"), [("New York", "America/New_York"), ("../zone.tab", "IANA")])
def test_an_unknown_zone_gets_a_suggestion(name, hint):
    assert hint in call_tool(current_time, {"timezone": name})["message"]
