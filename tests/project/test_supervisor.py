import os
import signal
import subprocess
import sys

import pytest

from project import supervisor
from tests.project.processes import is_alive

WORKER = [sys.executable, "-uc", "import os, time; print(os.getpid()); time.sleep(60)"]


@pytest.mark.slow
def test_the_worker_is_replaced_when_it_dies_and_ends_with_the_parent():
    command = [sys.executable, "-I", supervisor.__file__, *WORKER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        os.kill(int(process.stdout.readline()), signal.SIGKILL)
        second = int(process.stdout.readline())
        assert is_alive(second)
    assert not is_alive(second)
