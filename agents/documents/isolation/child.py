"""The program of a reader: it answers one file after another, until its parent closes the pipe."""

import contextlib
import math
import os
import signal
import sys
import traceback
from typing import Any

from agents.documents import UnreadableFile, read
from agents.documents.errors import damaged
from agents.documents.isolation import messages

# Python seldom gives memory back, so a reader that has used more than this makes way for a new one.
WORN_BYTES = 150_000_000
POSIX = sys.platform != "win32"
if sys.platform != "win32":
    import resource


def main(max_memory_bytes: int) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the replies
    sys.setrecursionlimit(10_000)  # a page that never closes its tags nests deeply
    if POSIX:
        os.nice(5)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError):  # the machine's own limit is lower
            resource.setrlimit(resource.RLIMIT_DATA, (max_memory_bytes, max_memory_bytes))
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            fields, content = _answer(*messages.receive(sys.stdin.buffer))
            messages.send(replies, fields | {"worn": _peak_bytes() > WORN_BYTES}, content)


def _answer(request: dict[str, Any], data: bytes) -> tuple[dict[str, Any], bytes]:
    if POSIX:  # the parent keeps the time, but may itself be killed
        signal.alarm(math.ceil(request["seconds"]) + 5)
    try:
        document = read(request["name"], data, **request["limits"])
        return {"media_type": document.media_type}, document.converted or document.text.encode()
    except UnreadableFile as error:
        # libxml2 reports a lack of memory as a fault of the document, with this code.
        if getattr(error.__cause__, "code", None) == 2:
            return {"out_of_memory": True}, b""
        trace = "".join(traceback.format_exception(error.__cause__)) if error.__cause__ else ""
        return {"code": error.code, "cause": error.cause, "trace": trace}, b""
    except MemoryError:
        return {"out_of_memory": True}, b""
    except ImportError:
        return {"fault": traceback.format_exc()}, b""
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # how a library in Rust fails; it cannot be imported
            raise
        return {"code": "corrupt_file", "cause": damaged().cause, "trace": traceback.format_exc()}, b""
    finally:
        if POSIX:
            signal.alarm(0)


def _peak_bytes() -> int:
    # Not getrusage, whose figure on Linux starts at the size of the parent.
    with contextlib.suppress(OSError), open("/proc/self/status") as status:  # noqa: PTH123
        return next(
            (int(line.split()[1]) * 1024 for line in status if line.startswith(("VmHWM", "VmRSS"))), 0
        )
    return 0


if __name__ == "__main__":
    main(int(sys.argv[1]))
