"""A Python environment outside the checkout, and what can be installed into it."""

import functools
import re
import subprocess
import sys

from tests.support.isolation import clean_environment
from tests.support.site import ROOT


def run(*command, **options):
    """What the command printed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


def documented(page, language):
    """The code blocks in that language on a page of the docs."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)
    assert blocks
    return blocks


class Environment:
    """All tests share one, since filling and compiling it takes most of their time."""

    def __init__(self, uv, directory):
        self.directory = directory
        self.bin = directory / "venv/bin"
        # The system's certificates, because a company's proxy is trusted only there.
        self._uv = functools.partial(run, uv, "--system-certs", cwd=directory)
        self._uv("venv", "--python", sys.executable, "venv")
        # The locked versions, so that a release elsewhere cannot change the result.
        locked = self._uv("export", "--frozen", "--all-extras", "--no-hashes", "--no-emit-project", cwd=ROOT)
        (directory / "locked.txt").write_text(locked)

    @functools.cached_property
    def wheel(self):
        return self._build("wheel", "--wheel")

    @functools.cached_property
    def sdist(self):
        """With no flag, uv builds the sdist and then the wheel from that."""
        return self._build("sdist")

    @functools.cached_property
    def git(self):
        """A repository of the files as they are now, committed or not."""
        repository = self.directory / "steward.git"
        run("git", "init", "--bare", repository)
        git = ["git", "--git-dir", repository, "--work-tree", ROOT]
        run(*git, "add", "--all", cwd=ROOT)
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        run(*git, *author, "commit", "--no-verify", "--message", "Snapshot", cwd=ROOT)
        return f"git+{repository.as_uri()}"

    def install(self, *requirements):
        """Leave these and their dependencies in the environment, and nothing else."""
        options = ["--python", "venv", "--constraints", "locked.txt", "--reinstall-package", "django-steward"]
        self._uv("pip", "install", "--exact", "--compile-bytecode", *options, *requirements)

    def variables(self, **variables):
        """For a process that cannot see the checkout."""
        unwanted = ("PYTHONPATH", "VIRTUAL_ENV")
        return {name: value for name, value in clean_environment(**variables).items() if name not in unwanted}

    def _build(self, name, *flags):
        self._uv("build", "--python", "venv", "--out-dir", name, *flags, ROOT)
        return next((self.directory / name).glob("*.whl")).as_uri()
