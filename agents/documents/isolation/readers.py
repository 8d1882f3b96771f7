"""Starts reader processes, ends those that take too long, and keeps the others for the next file."""

import atexit
import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from agents.documents.errors import UnreadableFile, damaged, too_large
from agents.documents.isolation import messages
from agents.documents.reading import Document

logger = logging.getLogger("steward.documents")

# A reader gets these variables alone, and so none of the site's secrets.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX", "SYSTEMROOT")


class _Reader:
    def __init__(self, max_memory_bytes: int) -> None:
        self.max_memory_bytes, self.parent, self.timed_out = max_memory_bytes, os.getpid(), False
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[3]), *map(str, sys.path)])
        self.process = subprocess.Popen(
            [_python(), "-P", "-m", "agents.documents.isolation.child", str(max_memory_bytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # or Ctrl-C would end it before the request that it serves
        )

    def ask(self, request: dict[str, Any], data: bytes) -> tuple[dict[str, Any], bytes]:
        assert self.process.stdin
        assert self.process.stdout
        clock = threading.Timer(request["seconds"], self._time_out)
        clock.daemon = True
        clock.start()
        try:
            messages.send(self.process.stdin, request, data)
            return messages.receive(self.process.stdout)
        except (EOFError, OSError):
            return {"exit": self.process.wait()}, b""
        finally:
            clock.cancel()

    def _time_out(self) -> None:
        self.timed_out = True
        self.process.kill()

    def close(self) -> None:
        if self.parent == os.getpid():
            with contextlib.suppress(OSError), self.process:
                self.process.kill()


_idle: list[_Reader] = []


def read_apart(name: str, data: bytes, *, seconds: float, max_memory_bytes: int, **limits: int) -> Document:
    """As `read`, and also raises `UnreadableFile` for a file that needs more time or memory."""
    reader, reply = _idle_reader(max_memory_bytes) or _Reader(max_memory_bytes), dict[str, Any]()
    try:
        reply, content = reader.ask({"name": name, "seconds": seconds, "limits": limits}, data)
    finally:
        if reply.get("worn", True) or reply.get("out_of_memory") or reader.timed_out:
            reader.close()
        else:
            _idle.append(reader)
    if media_type := reply.get("media_type"):
        is_image = media_type.startswith("image/")
        return Document(media_type, converted=content) if is_image else Document(media_type, content.decode())
    if reply.get("trace"):
        logger.info("Could not parse %r\n%s", name, reply["trace"])
    error = too_large(f"takes more than {seconds:g} seconds to read") if reader.timed_out else None
    error = error or _explain(reply, max_memory_bytes)
    raise UnreadableFile(error.code, error.cause, name)


def _explain(reply: dict[str, Any], max_memory_bytes: int) -> UnreadableFile:
    if "code" in reply:
        return UnreadableFile(reply["code"], reply["cause"])
    status = reply.get("exit", 0)
    # Native libraries stop the process when memory is refused, and the kernel kills it when there is none.
    if reply.get("out_of_memory") or (status < 0 and -status != signal.SIGSEGV):
        return too_large(f"needs more than {max_memory_bytes / 1e6:,.0f} MB of memory to read")
    if status < 0:
        return damaged()
    raise RuntimeError(f"The file reader failed: {reply.get('fault') or f'it exited with status {status}'}")


def _idle_reader(max_memory_bytes: int) -> _Reader | None:
    with contextlib.suppress(IndexError):
        while reader := _idle.pop():
            is_own = (reader.parent, reader.max_memory_bytes) == (os.getpid(), max_memory_bytes)
            if is_own and reader.process.poll() is None:
                return reader
            reader.close()
    return None


def _python() -> str:
    # Inside uWSGI or Apache, the executable is the server.
    if Path(sys.executable).name.lower().startswith(("python", "pypy")):
        return sys.executable
    return str(Path(sys.exec_prefix, "bin", "python3"))


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()
