"""Errors with a stable code and a message that is safe to show to the person who asked."""

import random

from django.utils.translation import gettext as _


class StewardError(Exception):
    status = 400  # in an HTTP reply

    def __init__(self, code: str, message: str, detail: str = "") -> None:
        super().__init__(code, message)
        self.code = code
        self.message = str(message)
        self.detail = detail  # for staff only

    def __str__(self) -> str:
        return self.message


class Invalid(StewardError):
    """The request itself is wrong."""


class Forbidden(StewardError):
    status = 403


class NotFound(StewardError):
    """Also what someone else's data looks like."""

    status = 404


class Conflict(StewardError):
    status = 409


class Throttled(StewardError):
    status = 429

    def __init__(self, code: str, message: str, retry_after: int) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after


class Overloaded(Throttled):
    """Nothing was done. It is a 429 for someone who has work waiting, and a 503 for anyone else."""

    def __init__(self, own_fault: bool) -> None:
        wait = random.randint(5, 15)  # or all who were refused together would come back together
        text = _("The site is too busy to take this now. Try again in %d seconds.")
        super().__init__("overloaded", text % wait, wait)
        self.status = 429 if own_fault else 503

    @classmethod
    def beyond_share(cls, own: int, *, free: float) -> "Overloaded | None":
        """Nobody may hold more places than are still free, so a flood always leaves room for a newcomer."""
        return cls(own_fault=own > 0) if own >= free else None


class RunFailed(StewardError):
    """A step failed for good. A code agent may catch it; otherwise the run fails with its code."""
