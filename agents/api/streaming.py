"""Server-sent events from a blocking generator, unbuffered under both WSGI and ASGI."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import aclosing, closing, suppress
from itertools import takewhile
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import translation

from agents.api.stream_places import StreamPlace
from agents.errors import Forbidden
from tools.plumbing.connections import release_connections

MEDIA_TYPE = "text/event-stream"
KEEP_ALIVE_SECONDS = 15
# A WSGI server learns that its client has left only when a write fails.
WSGI_KEEP_ALIVE_SECONDS = 1

HEADERS = {
    "Cache-Control": "no-store, no-transform",
    "X-Accel-Buffering": "no",  # nginx
    "Content-Encoding": "identity",  # GZipMiddleware would hold events back to compress them
}


def frame(data: str, *, event: str = "", id: str = "") -> str:
    """`data` is one line, as JSON is."""
    fields = {"id": id, "event": event, "data": data}
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + "\n"


def event_stream(
    request: HttpRequest, frames: Generator[str | None, None, None], place: StreamPlace
) -> StreamingHttpResponse:
    """`frames` yields None every few seconds while it has no news, and is closed when the client leaves."""
    # Now, since under ASGI the response waits its turn at each middleware behind every other request.
    release_connections()
    frames = _in_language(frames, translation.get_language())
    options: dict[str, Any] = {"content_type": f"{MEDIA_TYPE}; charset=utf-8", "headers": HEADERS}
    options["charset"] = "utf-8"  # or Django would look for it again at each event
    if isinstance(request, ASGIRequest):
        return _ClosingResponse(_in_thread(_kept_alive(frames, place, KEEP_ALIVE_SECONDS)), **options)
    return StreamingHttpResponse(_not_empty(_kept_alive(frames, place, WSGI_KEEP_ALIVE_SECONDS)), **options)


class _ClosingResponse(StreamingHttpResponse):
    """Django leaves an asynchronous content open if the client goes while something is being sent."""

    def __init__(self, source: AsyncGenerator[str, None], **options: Any) -> None:
        super().__init__(source, **options)
        self._source = source

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async with aclosing(self._source):
            async for part in super().__aiter__():
                yield part


def _kept_alive(
    frames: Generator[str | None, None, None], place: StreamPlace, seconds: float
) -> Generator[str, None, None]:
    release_connections()  # middleware may have taken one since
    due = 0.0  # at once, since some servers and proxies hold the headers back until the first byte
    # A reader who has lost access learns so on reconnecting.
    with closing(place), closing(frames), suppress(Forbidden):
        for text in frames:
            if text or time.monotonic() >= due:
                due = time.monotonic() + seconds
                yield text or ": keep-alive\n\n"
            else:
                yield ""


def _in_language(
    frames: Generator[str | None, None, None], language: str | None
) -> Generator[str | None, None, None]:
    """They are made after the view has returned."""
    with translation.override(language):
        yield from frames


def _not_empty(chunks: Generator[str, None, None]) -> Iterator[str]:
    with closing(chunks):
        yield from filter(None, chunks)


async def _in_thread(chunks: Generator[str, None, None]) -> AsyncGenerator[str, None]:
    """What piles up while the event loop is busy goes out in one write."""
    loop, left = asyncio.get_running_loop(), threading.Event()
    waiting: asyncio.Queue[str] = asyncio.Queue()

    def pump() -> None:
        with closing(chunks):
            for chunk in takewhile(lambda _: not left.is_set(), chunks):
                if chunk:
                    loop.call_soon_threadsafe(waiting.put_nowait, chunk)

    # Django gives each request a thread of its own for synchronous code, so listeners fill no shared pool.
    pumping = asyncio.create_task(sync_to_async(pump)())
    pumping.add_done_callback(lambda _: waiting.put_nowait(""))
    try:
        while not (pumping.done() and waiting.empty()):
            first = await waiting.get()
            yield "".join([first, *(waiting.get_nowait() for _ in range(waiting.qsize()))])
    finally:
        left.set()
        await pumping
