"""The `matches` expectation, on Pydantic's engine, which never backtracks."""

import json
import subprocess
import sys

from pydantic_core import SchemaError, SchemaValidator, core_schema

from agents.conf import conf

START_SECONDS = 3
_PROGRAM = """
import json, sys
from pydantic_core import SchemaValidator
pattern, text = json.load(sys.stdin)
print(SchemaValidator({"type": "str", "pattern": pattern}).isinstance_python(text))
"""


def fault_of(pattern: str) -> str:
    try:
        SchemaValidator(core_schema.str_schema(pattern=pattern))
    except SchemaError as error:
        return str(error).splitlines()[-1].strip().removeprefix("error: ")
    return ""


def found_in(text: str, pattern: str) -> bool:
    """Raises `TimeoutError`.

    A large pattern on a long text can still take minutes, and only a process of its own can be stopped.
    """
    try:
        printed = subprocess.check_output(
            [sys.executable, "-P", "-c", _PROGRAM],
            input=json.dumps([pattern, text]),
            text=True,
            timeout=START_SECONDS + conf.MAX_CHECK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    return printed.strip() == "True"
