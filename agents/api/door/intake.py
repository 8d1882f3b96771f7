"""Slows a caller who sends without a pause, since taking in a large body costs as much as many pages."""

import asyncio
from collections import OrderedDict
from typing import Any

from agents.conf import conf

BURST_SECONDS = 1  # so much of the rate is taken at once


class Intake:
    def __init__(self) -> None:
        self._paid_until: OrderedDict[str, float] = OrderedDict()  # by caller, the longest silent first

    async def receive(self, caller: str, receive: Any) -> Any:
        message = await receive()
        now = asyncio.get_running_loop().time()
        if (seconds := self.delay(caller, len(message.get("body", b"")), now)) > 0:
            await asyncio.sleep(seconds)
        return message

    def delay(self, caller: str, size: int, now: float) -> float:
        if not size:
            return 0
        while self._paid_until and next(iter(self._paid_until.values())) < now:
            self._paid_until.popitem(last=False)
        until = max(now, self._paid_until.pop(caller, now)) + size / conf.REQUEST_BYTES_PER_SECOND
        self._paid_until[caller] = until
        return max(0, until - now - BURST_SECONDS)
