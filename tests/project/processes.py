import subprocess
import sys
from pathlib import Path

from tests.support.isolation import clean_environment
from tests.support.site import MANAGE, ROOT

STEWARD = [sys.executable, "-c", "from project.cli import main; main()"]


def environment(directory, **variables):
    """For a site that has never started, in `directory`."""
    return clean_environment(**{"STEWARD_HOME": directory / "home", "PYTHONPATH": ROOT, **variables})


def run(directory, *arguments, program=MANAGE, **variables):
    env = environment(directory, **variables)
    return subprocess.run([*program, *arguments], env=env, cwd=directory, capture_output=True, text=True)


def is_alive(pid):
    """False for a zombie too: in a container nothing may collect an orphan."""
    if not Path("/proc/self").exists():
        return subprocess.run(["ps", "-p", str(pid)], capture_output=True).returncode == 0
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False
