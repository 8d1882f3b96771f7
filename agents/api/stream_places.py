"""How many streams a process keeps open, and for whom. Each one takes a thread."""

import threading
import weakref
from collections import deque

from django.utils.translation import gettext as _

from agents.conf import conf
from agents.errors import Throttled
from tools.plumbing.shares import Asker, Shares

RETRY_SECONDS = 5

_lock = threading.Lock()
_shares: Shares[None] = Shares(lambda: conf.MAX_STREAMS)
_left: deque[Asker] = deque()  # not counted at once, since the garbage collector may not wait for a lock


class StreamPlace:
    """Raises `Throttled` if there is none. It is free again after `close()`, or once nothing refers to it,
    since a server may drop a response without closing it."""

    def __init__(self, asker: Asker) -> None:
        with _lock:
            while _left:
                _shares.give_back(_left.popleft())
            if not _shares.has_room(asker):
                text = _("Too many streams are open. Close one, or try again in %d s.")
                raise Throttled("too_many_streams", text % RETRY_SECONDS, RETRY_SECONDS)
            _shares.take(asker)
        self.close = weakref.finalize(self, _left.append, asker)
