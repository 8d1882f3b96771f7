"""A scripted model for tests. No request leaves the process while it is in use.

    with ScriptedModel(call("calculate", operation="add", a=1, b=2), "It is 3.") as model:
        run = agents.run("assistant", "What is 1 + 2?", user=user)
    assert run.answer == "It is 3."
    assert model.requests[1].messages[-1]["role"] == "tool"

It is strict: a request beyond the script fails the test, and so does a turn that was never used.
"""

import itertools
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from types import TracebackType
from typing import Any, Self
from unittest import mock

from agents import providers
from agents.definitions import catalog
from agents.engine import drive
from agents.models import Preset, Provider, Run
from agents.providers import Endpoint, Message, ProviderError, Reply, Request, ToolCall, Usage
from agents.services.access import Actor
from agents.services.runs import approvals
from agents.services.runs.control import wait_for
from tools.plumbing import jsontext

__all__ = ["ScriptedModel", "call", "decide", "fail", "finish"]

_ids = itertools.count(1)


def call(name: str, arguments: dict[str, Any] | str | None = None, /, **keywords: Any) -> ToolCall:
    """A tool call, with keywords, a dict, or the exact text of the arguments."""
    text = arguments if isinstance(arguments, str) else jsontext.dumps({**(arguments or {}), **keywords})
    return {"id": f"t{next(_ids):08}", "name": name, "arguments": text}


def fail(code: str = "provider_unavailable", **options: Any) -> ProviderError:
    """A failed attempt. The engine retries it as it would the real thing, but waits for no outage."""
    return ProviderError(code, "Scripted.", **options)


def finish(run: Run) -> Run:
    """Take a queued run as far as it goes. In a test's transaction no worker would ever see it."""
    drive(run.pk)
    run.refresh_from_db()
    return wait_for(run, 30) if run.status == "running" else run


def decide(run: Run, user: Any, *, approve: bool = True, reason: str = "") -> Run:
    """Decide the run's pending approval as this user, and let it go on."""
    run.refresh_from_db()
    if not run.approvals:
        raise AssertionError(f"The run is {run.status}, and waits for no approval.")
    approvals.decide(Actor(user), run.approvals[0], approve=approve, reason=reason)
    return finish(run)


class ScriptedModel:
    """Each turn is text, a `call`, a list of those, a `fail`, or a function of the request that gives one.

    Presets that the test database lacks are created: an active one, and those that code agents name.
    """

    def __init__(self, *turns: Any) -> None:
        self.turns = deque(turns)
        self.requests: list[Request] = []
        self._failure: Exception | None = None
        self._patches = ExitStack()

    def script(self, *turns: Any) -> None:
        self.turns.extend(turns)

    def __enter__(self) -> Self:
        existing = set(Preset.objects.values_list("key", flat=True))
        needed = [] if existing else ["scripted"]
        needed += sorted({spec.preset for spec in catalog.code_specs() if spec.preset} - existing)
        for key in needed:
            provider, _ = Provider.objects.get_or_create(name="scripted", defaults={"kind": "demo"})
            Preset.objects.create(key=key, provider=provider, model="scripted")
        self._patches.enter_context(mock.patch.object(providers, "complete", self._complete))
        self._patches.enter_context(mock.patch("agents.engine.steps.model_call.IN_ORDER", True))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._patches.close()
        if self._failure:  # the engine turned it into a failed run, which a test could overlook
            raise self._failure
        if self.turns and error is None:
            raise AssertionError(f"The model was never asked for these turns: {list(self.turns)}")

    def _complete(
        self, endpoint: Endpoint, request: Request, *, on_delta: Callable[[str, str], None], **_: Any
    ) -> Reply:
        self.requests.append(request)
        try:
            if not self.turns:
                raise AssertionError(f"The script has no turn left to answer this: {request.messages[-1]}")
            turn = self.turns.popleft()
            turn = turn(request) if callable(turn) else turn
        except Exception as error:
            self._failure = self._failure or error
            raise
        if isinstance(turn, ProviderError):
            turn.scripted = True
            raise turn
        parts = turn if isinstance(turn, list | tuple) else [turn]
        message: Message = {"role": "assistant", "content": "".join(p for p in parts if isinstance(p, str))}
        if calls := [part for part in parts if not isinstance(part, str)]:
            message["tool_calls"] = calls
        if message["content"]:
            on_delta("text", message["content"])
        return Reply(message, Usage(10, 5), endpoint.model)
