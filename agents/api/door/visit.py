"""One request, from the moment that it is let in."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from typing import Any

from agents.api.door.places import RECEIVE_SECONDS, WORK_SECONDS, Places, Purpose, Ticket
from tools.plumbing.turns import Turn


class Visit(Turn):
    """It keeps its place until it answers or begins to wait. The methods of `Turn` run on its own thread."""

    def __init__(self, places: Places, ticket: Ticket, receive: Any, send: Any) -> None:
        self._places, self._ticket, self._receive, self._send = places, ticket, receive, send
        self._loop = asyncio.get_running_loop()
        self._aside = False
        places.hold(ticket, RECEIVE_SECONDS)

    async def receive(self) -> Any:
        message = await self._receive()
        if message["type"] == "http.request" and not message.get("more_body"):
            self._places.hold(self._ticket, WORK_SECONDS)
        return message

    async def send(self, message: Any) -> None:
        if message["type"] == "http.response.start":
            names = (name.lower() for name, _ in message.get("headers", ()))
            if message["status"] == 429 and b"retry-after" in names:
                self._places.refuse_alike(self._ticket)
            self._aside = True
            self.leave()
        await self._send(message)

    def leave(self) -> None:
        self._places.leave(self._ticket)
        if not self._ticket.called.done():  # its client has gone, and its thread must learn that
            self._ticket.called.set_result(None)

    def step_aside(self) -> None:
        if not self._aside:
            self._aside = True
            self.on_loop(self.leave)

    def come_back(self) -> None:
        if self._aside:
            called = threading.Event()
            self.on_loop(self._rejoin, called)
            while not called.wait(1) and self._loop.is_running():
                pass
            self._aside = False

    def on_loop(self, function: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(function, *arguments)

    def _rejoin(self, called: threading.Event) -> None:
        self.leave()
        self._ticket = Ticket(self._ticket.caller, self._ticket.known, Purpose.GO_ON)
        self._ticket.called.add_done_callback(lambda _: called.set())
        self._places.join(self._ticket)
