"""Django imports this before any app is ready, and so before anything reads the clock or the host's name."""

import os
import socket
from datetime import datetime, timedelta

from django.utils import timezone


class ShiftedClock(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + timedelta(seconds=float(os.environ["DESK_CLOCK_SHIFT"]))


# Approvals expire, budgets renew and logs are purged, so the site stays on the day of its recording.
timezone.datetime = ShiftedClock
# A run stores its worker's host name.
socket.gethostname = lambda: "desk"
