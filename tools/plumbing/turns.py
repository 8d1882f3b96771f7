"""Work that runs only a few at a time gives up its turn before it waits, and asks for another afterwards."""

from contextvars import ContextVar


class Turn:
    """This one is for work that nothing limits."""

    def step_aside(self) -> None:
        """Returns at once."""

    def come_back(self) -> None:
        """Returns when the work may go on. Call it without a database connection."""


turn: ContextVar[Turn] = ContextVar("turn", default=Turn())  # noqa: B039 (it has no state)
