"""Environments of their own for other people's libraries, installed on first use."""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIRST_RELEASE = "76d62d8"


def python_for(name: str, requirements: list[str]) -> str:
    home = ROOT / ".benchmarks_cache" / name
    python = str(home / "bin/python")
    if not (home / "installed").exists():
        uv = shutil.which("uv") or next((ROOT / ".uv_cache").glob("*/bin/uv"))
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, home], check=True)
        install = ["pip", "install", "--quiet", "--system-certs", "--compile-bytecode", "--python", python]
        subprocess.run([uv, *install, *requirements], check=True)
        (home / "installed").touch()
    return python


def manage_of(commit: str) -> list[str]:
    """The command that runs an earlier commit's `manage.py`, with the libraries of its own lock file."""
    home = ROOT / ".benchmarks_cache" / commit
    if not home.exists():
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(home, filter="data")
    subprocess.run(["sh", "-ec", ". scripts/environment.sh"], cwd=home, check=True)
    return ["env", f"--chdir={home}", str(home / ".venv/bin/python"), str(home / "manage.py")]
