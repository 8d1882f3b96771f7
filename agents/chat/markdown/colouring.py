"""A program that answers each line of `[code, language]` with a line of HTML, both as JSON.

It imports nothing of Steward's, so that it starts quickly, and it ends when its input does.
"""

import json
import signal
import sys

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

BASE_SECONDS = 0.1
SECONDS_PER_CHAR = 15e-6


def coloured(code: str, language: str, formatter: "HtmlFormatter[str]") -> str:
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
        signal.setitimer(signal.ITIMER_PROF, BASE_SECONDS + SECONDS_PER_CHAR * len(code))
        try:
            return highlight(code, lexer, formatter)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except Exception:  # an unknown language, a faulty lexer, or the timer
        return ""


def _give_up(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    signal.signal(signal.SIGPROF, _give_up)
    formatter: HtmlFormatter[str] = HtmlFormatter(nowrap=True, classprefix="tok-")
    for line in sys.stdin:
        code, language = json.loads(line)
        print(json.dumps(coloured(code, language, formatter)), flush=True)


if __name__ == "__main__":
    main()
