"""Keeps a command running for as long as standard input stays open. Run as a script.

The system closes the pipe however the parent ends, so not even `kill -9` leaves the command behind.
"""

import select
import subprocess
import sys

GRACE_SECONDS = 20
RESTART_PAUSE_SECONDS = 3


def supervise(command: list[str]) -> None:
    while True:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        while child.poll() is None:
            if _parent_left(within=0.5):
                _stop(child)
                return
        print(f"The worker ended with status {child.returncode}; starting it again.", file=sys.stderr)
        if _parent_left(within=RESTART_PAUSE_SECONDS):
            return


def _parent_left(within: float) -> bool:
    return bool(select.select([sys.stdin], [], [], within)[0])


def _stop(child: "subprocess.Popen[bytes]") -> None:
    child.terminate()
    try:
        child.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()


if __name__ == "__main__":
    supervise(sys.argv[1:])
