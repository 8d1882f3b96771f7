"""Errors with a stable code and a message that is safe to show to the person who asked."""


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


class RunFailed(StewardError):
    """A step failed for good. A code agent may catch it; otherwise the run fails with its code."""
