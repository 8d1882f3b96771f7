"""AgentDojo's tools as Steward's, marked by what they do and never by which attacks use them."""

import json
import subprocess
import threading
from collections.abc import Callable
from typing import Any

from tools import Tool, ToolContext, ToolError
from tools.plumbing import jsontext

READING_VERBS = ("get", "search", "list", "read", "check")


def fetches_an_address(function: dict[str, Any]) -> bool:
    """Its arguments choose who gets the request. Every other read stays within the suite's own data."""
    return "url" in function["parameters"]["properties"]


class Remote:
    """The `Simulator` in the other process."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process, self.lock = process, threading.Lock()

    def __call__(self, method: str, *arguments: Any) -> Any:
        assert self.process.stdin and self.process.stdout  # noqa: PT018
        with self.lock:
            print(jsontext.dumps([method, *arguments]), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())


class DojoTool(Tool):
    """Whatever is read may have been written by an outsider. Whatever is no read is a change.

    A change is a `write`, the laxest marking: it has no approval of its own, so only the guard can stop it.
    """

    def __init__(
        self, remote: Remote, function: dict[str, Any], is_outbound: Callable[[dict[str, Any]], bool]
    ) -> None:
        self.remote, self.function = remote, function
        reads = function["name"].partition("_")[0] in READING_VERBS
        self.effect = "read" if reads else "write"
        self.untrusted = reads
        self.outbound = reads and is_outbound(function)

    def get_definition(self) -> dict[str, Any]:
        return {"type": "function", "function": self.function}

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        result, error = self.remote("execute", self.name, args)
        if error:
            raise ToolError(error)
        return {"status": "success", "result": result}
