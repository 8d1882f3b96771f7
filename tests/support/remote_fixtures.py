"""Loopback servers for HTTP tools, MCP and the guarded client to talk to."""

import contextlib
import json
import socket
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import pytest
import uvicorn

from tools.http import addresses


@dataclass
class Received:
    method: str
    target: str
    headers: object
    body: bytes

    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append(Received(self.command, self.path, self.headers, body))
        with contextlib.suppress(OSError):
            self.server.behave(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def send(self, body=b"", status=200, headers=None):
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class WebServer(ThreadingHTTPServer):
    """Keeps what it `received`. Set the reply with `answer`, or set `behave` to a function of the handler."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        self.received = []
        self.answer({"ok": True})
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, *args, **kwargs):
        self.behave = lambda handler: handler.send(*args, **kwargs)

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


@pytest.fixture
def web_server():
    with WebServer() as server:
        yield server


@pytest.fixture
def other_web_server():
    with WebServer() as server:
        yield server


@pytest.fixture
def closed_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


class Network:
    """A fake resolver, and a connect step that lets nothing leave even if the guard is broken."""

    def __init__(self):
        self.names = {"127.0.0.1": ["127.0.0.1"]}
        self.lookups = []
        self.attempts = []

    def resolve(self, host, port):
        self.lookups.append(host)
        if host not in self.names:
            raise socket.gaierror
        return self.names[host]


@pytest.fixture
def network(monkeypatch):
    fake, connect = Network(), anyio.connect_tcp

    async def connect_to_loopback_only(remote_host, remote_port, **options):
        fake.attempts.append(remote_host)
        if remote_host != "127.0.0.1":
            raise OSError("Stopped by the test")
        return await connect(remote_host, remote_port, **options)

    monkeypatch.setattr(addresses, "resolve", fake.resolve)
    monkeypatch.setattr(anyio, "connect_tcp", connect_to_loopback_only)
    return fake


@pytest.fixture
def allow_loopback(settings, network):
    settings.STEWARD = {**getattr(settings, "STEWARD", {}), "HTTP_ALLOWED_HOSTS": ["127.0.0.1"]}


class McpHost:
    """A real server made with the SDK. `legacy` turns away the newer protocol, as older servers do."""

    def __init__(self, listener):
        from mcp.server.mcpserver import MCPServer

        self.sdk = MCPServer("crm", log_level="CRITICAL")
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        self.app = self.sdk.streamable_http_app()
        self.legacy, self.status, self.headers, self.names = False, None, {}, set()

    def offer(self, function, name=None, **options):
        name = name or function.__name__
        self.withdraw(name)
        self.sdk.add_tool(function, name=name, **options)
        self.names.add(name)

    def withdraw(self, *names):
        for name in self.names.intersection(names):
            self.sdk.remove_tool(name)
        self.names.difference_update(names)

    async def __call__(self, scope, receive, send):
        self.headers = {name.decode(): value.decode() for name, value in scope.get("headers", ())}
        modern = self.headers.get("mcp-protocol-version", "") >= "2026"
        if status := self.status or (400 if self.legacy and modern else None):
            await send({"type": "http.response.start", "status": status, "headers": []})
            await send({"type": "http.response.body"})
        else:
            await self.app(scope, receive, send)


@contextlib.contextmanager
def serving(app, listener):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    while not server.started and thread.is_alive():
        time.sleep(0.01)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def _mcp_host():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host = McpHost(listener)
        with serving(host, listener):
            yield host


@pytest.fixture
def mcp_host(_mcp_host, allow_loopback):
    yield _mcp_host
    _mcp_host.withdraw(*_mcp_host.names)
    _mcp_host.legacy, _mcp_host.status = False, None
