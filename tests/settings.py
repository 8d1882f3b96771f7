"""The standalone site's settings, cut off from the developer's own database, broker and model."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from tests.support.isolation import site_variables

for _name in site_variables():
    del os.environ[_name]

_home = tempfile.mkdtemp(prefix="steward-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.update(STEWARD_HOME=_home, STEWARD_ENV_FILE=os.devnull)

_on_postgres = os.environ.get("STEWARD_TEST_DATABASE") == "postgres"
if _on_postgres:
    # conftest.py starts the server and fills in its port.
    os.environ["DATABASE_URL"] = "postgres://steward@127.0.0.1:1/postgres"

from project.settings import *  # noqa: E402, F403
from project.settings import DATABASES, INSTALLED_APPS, LOGGING  # noqa: E402

os.environ.pop("DATABASE_URL", None)
if not _on_postgres:
    # A file, since threads cannot share an in-memory database's transactions.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

INSTALLED_APPS += ["tests.host"]
if (Path(__file__).parent.parent / "examples/shop/__init__.py").exists():
    INSTALLED_APPS += ["examples.shop"]

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# pytest captures the records itself.
LOGGING = {**LOGGING, "root": {"level": "WARNING"}, "loggers": {}}
