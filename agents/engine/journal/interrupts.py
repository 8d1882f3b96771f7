"""Ways out of a run. None is an `Exception`, so they pass through an agent's `except Exception`."""

from collections.abc import Callable


class Interrupt(BaseException):
    pass


class Parked(Interrupt):
    """The run has been put aside, for a person or for later."""


class GaveWay(Interrupt):
    """A child that runs beside others can go no further. `store` parks the tree, if it has a reason to."""

    def __init__(self, store: Callable[[], None] | None) -> None:
        self.store = store


class LeaseLost(Interrupt):
    """The run was cancelled, or another worker has it."""


class HandBack(Interrupt):
    """This process is shutting down."""


class TooNew(Interrupt):
    """A later release wrote the run, so it is left to a worker of that release."""


class Outage(Interrupt):
    """The database went away. The journal knows what happened, so the run is taken up again from it."""


class Fatal(Interrupt):
    """The run must fail, whatever its code would like."""

    def __init__(self, code: str, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.code, self.message, self.detail = code, message, detail
