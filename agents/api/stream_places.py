"""How many streams a process keeps open, and for whom. Each one takes a thread."""

import threading
import weakref
from collections import Counter, deque

from django.utils.translation import gettext as _

from agents.conf import conf
from agents.errors import Throttled
from agents.principals import Principal
from tools.plumbing.crowding import allow_for_threads
from tools.plumbing.shares import Asker, Shares

RETRY_SECONDS = 5

_lock = threading.Lock()
_shares: Shares[None] = Shares(lambda: conf.MAX_STREAMS)
_by_address: Counter[str] = Counter()  # of visitors, who all share one asker's places
# Not counted at once, since the garbage collector may not wait for a lock.
_left: deque[tuple[Asker, str]] = deque()


class StreamPlace:
    """Raises `Throttled` if there is none. It is free again after `close()`, or once nothing refers to it,
    since a server may drop a response without closing it."""

    def __init__(self, principal: Principal) -> None:
        asker, address = principal.asker, principal.address
        with _lock:
            while _left:
                _give_back(*_left.popleft())
            if not _shares.has_room(asker) or (address and _by_address[address] >= conf.MAX_ADDRESS_STREAMS):
                text = _("Too many streams are open. Close one, or try again in %d s.")
                raise Throttled("too_many_streams", text % RETRY_SECONDS, RETRY_SECONDS)
            _shares.take(asker)
            _by_address[address] += 1
        allow_for_threads()
        self.close = weakref.finalize(self, _left.append, (asker, address))


def _give_back(asker: Asker, address: str) -> None:
    _shares.give_back(asker)
    _by_address[address] -= 1
    if not _by_address[address]:
        del _by_address[address]
