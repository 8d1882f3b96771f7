import asyncio
import threading

import pytest
from django.core.handlers.asgi import ASGIHandler

from agents.api.stream_places import StreamPlace
from agents.api.streaming import event_stream
from agents.principals import SITE


@pytest.mark.parametrize("server_raises", [False, True])
def test_a_stream_is_closed_when_its_client_leaves_during_a_send(server_raises, transactional_db):
    closed, give_up = threading.Event(), threading.Event()

    def frames():
        try:
            while not give_up.wait(0.05):
                yield "data: x\n\n"
        finally:
            closed.set()

    class Handler(ASGIHandler):
        async def get_response_async(self, request):
            return event_stream(request, frames(), StreamPlace(SITE))

    async def serve():
        incoming = asyncio.Queue()
        incoming.put_nowait({"type": "http.request"})

        async def send(message):
            if message["type"] == "http.response.body":
                if server_raises:
                    raise OSError("The client has left.")
                incoming.put_nowait({"type": "http.disconnect"})
                await asyncio.Event().wait()

        scope = {"type": "http", "method": "GET", "path": "/", "headers": []}
        request = asyncio.create_task(Handler()(scope, incoming.get, send))
        was_closed = await asyncio.to_thread(closed.wait, 20)
        give_up.set()
        await asyncio.gather(request, return_exceptions=True)
        return was_closed

    assert asyncio.run(serve())
