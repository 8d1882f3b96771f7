"""A rule for the test server: a provider that serves only so many calls at once."""

import threading
import time

from tests.support.model_server import fail, say

TOO_MANY = {"error": {"message": "Too many concurrent requests.", "code": "rate_limit_exceeded"}}


class Crowded:
    """Each answer takes `seconds`. Calls beyond `most` get a 429, which names no time to wait.

    With `gather`, no answer begins until so many calls have been under way together.
    """

    def __init__(self, most, seconds, gather=0):
        self.most, self.seconds, self.gather = most, seconds, gather
        self.under_way = self.peak = self.refused = 0
        self._lock = threading.Condition()

    def __call__(self, body):
        with self._lock:
            if self.under_way >= self.most:
                self.refused += 1
                return fail(429, TOO_MANY)
            self.under_way += 1
            self.peak = max(self.peak, self.under_way)
            self._lock.notify_all()
            self._lock.wait_for(lambda: self.peak >= self.gather, 20)
        time.sleep(self.seconds)
        with self._lock:
            self.under_way -= 1
        return say("Done.")
