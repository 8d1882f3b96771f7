"""Blocks of code, coloured by a process of their own.

Pygments is thousands of regular expressions, some of which take minutes on a few lines. In a web process,
nothing could stop them.
"""

import atexit
import json
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

logger = logging.getLogger("steward.chat")

MAX_COLOURED_CHARS = 30_000


def install(parser: MarkdownIt) -> None:
    parser.add_render_rule("fence", _code_block)
    parser.add_render_rule("code_block", _code_block)


def _code_block(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    code, language = tokens[index].content, [*tokens[index].info.split(), ""][0][:30]
    html, allowance = "", env["allowance"]
    if language and len(code) <= MAX_COLOURED_CHARS and allowance.colouring_seconds > 0:
        start = time.monotonic()
        with suppress(TimeoutError):
            html = _colourist.colour(code, language)
        allowance.colouring_seconds -= time.monotonic() - start
    return f'<pre data-language="{escape(language)}"><code>{html or escape(code)}</code></pre>\n'


class _Colourist:
    """Starts `colouring.py` when it is first needed, and again if it has died."""

    PATIENCE_SECONDS = 1

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process: Any = None
        self.colour = lru_cache(maxsize=64)(self._colour)

    def _colour(self, code: str, language: str) -> str:
        """Empty if it cannot be done. Raises `TimeoutError` if it cannot be done just now."""
        if not self._turn.acquire(timeout=self.PATIENCE_SECONDS):
            raise TimeoutError
        try:
            if self._process is None or self._process.poll() is not None:
                program = [sys.executable, "-P", str(Path(__file__).with_name("colouring.py"))]
                self._process = subprocess.Popen(
                    program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
                )
            print(json.dumps([code, language]), file=self._process.stdin, flush=True)
            return str(json.loads(self._process.stdout.readline()))
        except (OSError, ValueError) as error:
            logger.warning("Code is shown without colours, because their process failed: %r", error)
            self.stop()
            raise TimeoutError from None
        finally:
            self._turn.release()

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


_colourist = _Colourist()
atexit.register(_colourist.stop)
