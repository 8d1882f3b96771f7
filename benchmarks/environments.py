"""Environments of their own for other people's libraries, installed on first use."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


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
