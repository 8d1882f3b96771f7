"""How Steward's own parts take part in an event of `agents.signals`. A hook that raises harms no run."""

import functools
import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db import DatabaseError, connection, transaction
from django.dispatch import Signal

from tools.plumbing.connections import is_outage

logger = logging.getLogger("steward.hooks")

F = TypeVar("F", bound=Callable[..., object])
ATTEMPTS = 3  # for a hook that meets a deadlock or a lock's timeout


@dataclass(frozen=True)
class Hook:
    function: Callable[..., object]
    order: int = 0
    when: Callable[..., object] | None = None

    @property
    def name(self) -> str:
        function = getattr(self.function, "func", self.function)
        return f"{function.__module__}.{getattr(function, '__qualname__', function)}"


_hooks: dict[tuple[str, Signal], list[Hook]] = defaultdict(list)


def during(event: Signal, *, order: int = 0, when: Callable[..., object] | None = None) -> Callable[[F], F]:
    """Run the function inside the event's transaction, so that its rows commit with the event.

    It gets a savepoint, which costs two round trips. `when` takes the same arguments and can spare those. It
    may read only Steward's own tables.
    """
    return functools.partial(_add, ("during", event), order, when)


def after(event: Signal, *, order: int = 0) -> Callable[[F], F]:
    """Run the function after the commit, and after the host's receivers."""
    return functools.partial(_add, ("after", event), order, None)


def announce(event: Signal, sender: type, **arguments: Any) -> None:
    """Call it inside the transaction that makes the event true."""
    run_during(event, **arguments)
    transaction.on_commit(lambda: tell(event, sender, **arguments))


def run_during(event: Signal, **arguments: Any) -> None:
    """Call this instead of `announce` for an event that only Steward's own parts hear of."""
    for hook in _hooks["during", event]:
        if _applies(hook, arguments):
            _run_isolated(hook, arguments)


def tell(event: Signal, sender: type, **arguments: Any) -> None:
    """Tell the host's receivers and the `after` hooks of an event that has been committed."""
    event.send_robust(sender, **arguments)
    for hook in _hooks["after", event]:
        try:
            hook.function(**arguments)
        except Exception:
            logger.exception("The hook %s failed.", hook.name)


def _add(place: tuple[str, Signal], order: int, when: Callable[..., object] | None, function: F) -> F:
    _hooks[place] = sorted([*_hooks[place], Hook(function, order, when)], key=lambda h: (h.order, h.name))
    return function


def _applies(hook: Hook, arguments: dict[str, Any]) -> bool:
    try:
        return hook.when is None or bool(hook.when(**arguments))
    except DatabaseError:  # outside a savepoint, so the transaction is lost
        raise
    except Exception:
        logger.exception("The hook %s failed.", hook.name)
        return False


def _run_isolated(hook: Hook, arguments: dict[str, Any]) -> None:
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            with transaction.atomic():
                hook.function(**arguments)
            return
        except Exception as error:
            if connection.needs_rollback:  # the savepoint is lost with the connection, and so is the event
                raise
            if not (attempts_left and is_outage(error)):
                logger.exception("The hook %s failed, and its changes were undone.", hook.name)
                return
