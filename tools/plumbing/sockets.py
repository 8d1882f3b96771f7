"""Whether a socket can be read or written."""

import selectors
from typing import Any

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # unlike epoll, no descriptor


def is_ready(connection: Any, event: int = selectors.EVENT_READ, seconds: float = 0) -> bool:
    """`connection` is anything with a `fileno`. Waits for `seconds` at most."""
    with _Selector() as selector:
        selector.register(connection, event)
        return bool(selector.select(seconds))
