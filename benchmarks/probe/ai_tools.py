import os
import signal
import time
from pathlib import Path

from benchmarks.probe.models import Booking
from tools import ToolContext, tool


def leave_trace(kind: str, marker: str, pause: float) -> None:
    """Append a line outside the database. Then pause, or with a negative pause wait for a file."""
    home = Path(os.environ["STEWARD_HOME"])
    with (home / "traces").open("a") as traces:
        traces.write(f"{kind} {marker} {time.time()}\n")
    time.sleep(max(pause, 0))
    while pause < 0 and not (home / f"release-{marker}").exists():
        time.sleep(0.02)


@tool(effect="read", timeout=120)
def look(marker: str, pause: float = 0) -> int:
    """Count the bookings with a marker."""
    leave_trace("look", marker, pause)
    return Booking.objects.filter(marker=marker).count()


@tool(effect="read")
def hang(marker: str, query: bool = False) -> None:
    """Wait for a server that does not answer, perhaps after a look at the database."""
    if query:
        Booking.objects.count()
    leave_trace("hang", marker, -1)


@tool(effect="write")
def book(marker: str, pause: float = 0) -> str:
    """Add a booking."""
    Booking.objects.create(marker=marker)
    leave_trace("book", marker, pause)
    return "booked"


@tool(effect="external")
def send(marker: str, pause: float = 0) -> str:
    """Act outside, once the user has confirmed."""
    leave_trace("send", marker, pause)
    return "sent"


@tool(effect="external", approval="none", timeout=120)
def notify(marker: str, pause: float = 0) -> str:
    """Act outside, without asking."""
    leave_trace("notify", marker, pause)
    return "notified"


@tool(effect="external", approval="none", idempotent=True)
def charge(context: ToolContext, marker: str, pause: float = 0) -> str:
    """Act outside in a way that may be repeated with the same key."""
    leave_trace(f"charge:{context.idempotency_key}", marker, pause)
    return "charged"


@tool(effect="read")
def crash(marker: str) -> None:
    """Kill the process."""
    leave_trace("crash", marker, 0)
    os.kill(os.getpid(), signal.SIGKILL)
