"""`Door`, which keeps an ASGI process answering when more requests arrive than it can take."""

import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from agents.api.door.callers import Callers, credential_of, recognise
from agents.api.door.intake import Intake
from agents.api.door.places import Places, Purpose, Ticket
from agents.api.door.visit import Visit
from agents.errors import Overloaded
from tools.plumbing.turns import turn

Send = Callable[[Mapping[str, Any]], Awaitable[None]]


class Door:
    """Wraps an ASGI application. Django must be set up."""

    def __init__(self, application: Callable[..., Awaitable[None]]) -> None:
        self.application = application
        self._places, self._callers, self._intake = Places(), Callers(), Intake()

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].endswith(("/healthz", "/healthz/")):
            return await self.application(scope, receive, send)
        headers = dict(scope["headers"])
        credential = credential_of(headers)
        person, address = self._callers.person(credential), (scope.get("client") or [""])[0]
        purpose = Purpose.READ if scope["method"] in ("GET", "HEAD") else Purpose.WRITE
        ticket = Ticket(person or credential or address, bool(person), purpose, scope["path"])
        with ExitStack() as cleanup:
            cleanup.callback(self._places.leave, ticket)
            self._places.join(ticket)
            if refusal := await ticket.called:
                return await _refuse(send, refusal, page=b"text/html" in headers.get(b"accept", b""))
            visit = Visit(self._places, ticket, partial(self._intake.receive, ticket.caller, receive), send)
            cleanup.callback(visit.leave)
            cleanup.callback(turn.reset, turn.set(visit))
            if credential and not person:
                remember = partial(visit.on_loop, self._callers.remember, credential)
                cleanup.callback(recognise.reset, recognise.set(remember))
            return await self.application(scope, visit.receive, visit.send)


async def _refuse(send: Send, refusal: Overloaded, *, page: bool) -> None:
    error = {"code": refusal.code, "message": refusal.message}
    body = (refusal.message if page else json.dumps({"error": error})).encode()
    headers = {
        "content-type": "text/plain; charset=utf-8" if page else "application/json",
        "content-length": len(body),
        "retry-after": refusal.retry_after,
        "cache-control": "no-store",
    }
    encoded = [(name.encode(), str(value).encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": refusal.status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})
