"""A scripted model server on loopback that speaks Chat Completions, Responses and Messages, streamed or not.

    with ModelServer() as server:
        server.script(call("calculate", operation="add", a=1, b=2), say("It is 3."))
        ...  # point a provider at server.url
        assert server.requests[1]["messages"][-1]["role"] == "tool"

When the script is used up, `server.respond(body)` gives the turn; without it the request gets a 400.
"""

import collections
import contextlib
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import claude_rules, claude_turns, model_rules
from tests.support.model_turns import Hold, Turn, call, calls, fail, hold, raw, render, say, sse

__all__ = ["ModelServer", "Turn", "call", "calls", "fail", "hold", "raw", "say", "sse"]


class ModelServer:
    def __init__(self, *, flavour="compatible", key=None, models=("test-model",), port=0, tls=None):
        """`flavour` is the kind whose refusals apply, or None for none. `tls` is a server's `SSLContext`."""
        self._defaults = {"flavour": flavour, "key": key, "models": models}
        self._lock = threading.Lock()
        self._sockets = set()
        self._epoch = 0
        self.reset()
        self._http = _Server(("127.0.0.1", port), _Handler)
        self._http.model = self
        if tls:
            self._http.socket = tls.wrap_socket(
                self._http.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._http.server_address[1]
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._epoch += 1
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._sockets):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def reset(self):
        """Forget the script, the rule and the records, and drop the connections of held turns."""
        with self._lock:
            vars(self).update(self._defaults)
            self._epoch += 1
            self.turns = collections.deque()
            self.respond = None
            self.requests = []  # the body of each POST
            self.headers = []  # and its headers
            self.paths = []  # and its path
            self.listings = []  # the headers of each GET
            self.refusals = []  # why requests were refused
            self.connections = 0

    def script(self, *turns):
        """Queue turns. Text stands for `say(text)`, a list for `calls(*list)`; a function gets the body."""
        self.turns.extend(turns)

    def _turn_for(self, path, headers, body):
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            self.paths.append(path)
        if denied := self._denial(headers):
            return denied
        try:
            if self.flavour and path.endswith("/messages"):
                claude_rules.check(body, headers)
            elif self.flavour:
                model_rules.check(body, self.flavour, responses="/responses" in path)
        except model_rules.Refusal as refusal:
            self.refusals.append(str(refusal))
            if path.endswith("/messages"):
                return fail(400, claude_turns.error("invalid_request_error", str(refusal)))
            return fail(400, {"error": {"message": str(refusal), "type": "invalid_request_error"}})
        with self._lock:
            turn = self.turns.popleft() if self.turns else self.respond
        turn = turn(body) if callable(turn) else turn
        if isinstance(turn, list | tuple):
            return calls(*turn)
        return say(turn) if isinstance(turn, str) else turn or fail(400, "The test server has no turn left.")

    def _denial(self, headers):
        given = headers.get("api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return fail(401, {"error": {"message": f"Incorrect API key: {given}", "code": "invalid_api_key"}})
        return None


class _Server(ThreadingHTTPServer):
    request_queue_size = 2048
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.model = self.server.model
        with self.model._lock:
            self.model.connections += 1
        self.model._sockets.add(self.connection)
        with contextlib.suppress(OSError):  # clients may leave at any time
            super().handle()
        self.model._sockets.discard(self.connection)

    def do_GET(self):
        self.model.listings.append(self.headers)
        if self.path.partition("?")[0] != "/v1/models" or self.model.models is None:
            return self._play(fail(404, "Not found"), {})
        names = self.model.models
        if self.model.flavour == "anthropic_messages":  # which lists them in pages
            names = names[: int(self.path.partition("limit=")[2] or 20)]
        listing = json.dumps({"object": "list", "data": [{"id": name} for name in names]})
        return self._play(
            self.model._denial(self.headers) or raw(listing, content_type="application/json"), {}
        )

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        content = self.rfile.read(length)
        if len(content) < length:
            raise ConnectionAbortedError
        if self.path.partition("?")[0].removeprefix("/openai") not in (
            "/v1/chat/completions",
            "/v1/responses",
            "/v1/messages",
        ):
            return self._play(fail(404, "Not found"), {})
        body = json.loads(content)
        return self._play(self.model._turn_for(self.path, self.headers, body), body)

    def _play(self, turn, body):
        held = turn if isinstance(turn, Hold) else None
        turn = held.turn if held else turn
        wire = {"responses": "/responses" in self.path, "messages": self.path.endswith("/messages")}
        chunks = render(turn, body, **wire) if turn.chunks is None else turn.chunks
        if held and held.after is None:
            self._wait(held)
        self.send_response(turn.status)
        content_type = "text/event-stream" if body.get("stream") else "application/json"
        for name, value in {
            "Content-Type": content_type,
            "Transfer-Encoding": "chunked",
            **turn.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        # A rendered reply is held or cut before its last chunk at the latest; raw bytes also after it.
        last = len(chunks) - (turn.chunks is None)
        for sent, chunk in enumerate([*chunks, None]):
            if held and held.after is not None and sent == min(held.after, last):
                self._wait(held)
            if turn.cut_after is not None and sent == min(turn.cut_after, last):
                raise ConnectionAbortedError
            if chunk:
                if turn.delay:
                    time.sleep(turn.delay)
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def _wait(self, held):
        epoch = self.model._epoch
        held.reached.set()
        while not held.until.wait(0.05):
            if self._client_left():
                held.hung_up.set()
                raise ConnectionAbortedError
            if epoch != self.model._epoch:
                raise ConnectionAbortedError

    def _client_left(self):
        self.connection.setblocking(False)
        try:
            socket.socket.recv(self.connection, 1, socket.MSG_PEEK)  # it has nothing else to say meanwhile
        except BlockingIOError:
            return False
        except OSError:
            pass
        finally:
            self.connection.setblocking(True)
        return True
