"""The `AgentContext` that the engine hands to an agent."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from agents.definitions.contract import Input, Output
from agents.definitions.structured import Format
from agents.engine import loop
from agents.engine.journal.execution import Execution, page_of
from agents.engine.journal.interrupts import Interrupt, Outage
from agents.engine.prompting import attachments
from agents.engine.steps import notes
from agents.engine.steps.checkpoint import Checkpoint
from agents.engine.steps.question import AskOptions, Question
from agents.engine.steps.tool_calls import run_calls
from agents.engine.steps.toolbox import Toolbox
from agents.errors import RunFailed
from agents.models import Run
from agents.models.step import CONVERSATION_EXCHANGE
from agents.providers import Message
from tools import Tool
from tools.contract import Approval, Effect
from tools.plumbing import jsontext
from tools.plumbing.connections import in_transaction, is_outage


class RunContext:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._thread = threading.get_ident()
        self._busy = False

    @property
    def user(self) -> Any:
        return self._execution.user

    @property
    def visitor(self) -> Any:
        return self._execution.principal.visitor

    @property
    def page(self) -> Mapping[str, Any]:
        return page_of(self._execution.lease.run)

    @property
    def run_id(self) -> str:
        return str(self._execution.run.pk)

    def ask(self, message: str, **options: Any) -> Output:
        execution, given = self._execution, AskOptions(**options)
        with self.journalled():
            start, config = execution.position, execution.config
            question = Question(
                options=given,
                start=start,
                exchange=start + 1 if given.stateless else CONVERSATION_EXCHANGE,
                system=config.system_message(
                    jsontext.clean_text(str(given.system_prompt or "")), given.tone, given.use_master_prompt
                ),
                toolbox=Toolbox(execution, given.tools, given.tool_groups, given.delegates),
                format=Format.of(given.response_format),
                presets=list(config.preset_chain(given.preset or config.agent.preset)),
            )
            opening: Message = {"role": "user", "content": jsontext.clean_text(str(message))}
            if given.attachments and start not in execution.steps:
                files = attachments.gather_files(execution.user, given.attachments, patient=True)
                untrusted = execution.distrust("an attached file")
                execution.save(after=lambda: execution.run.attachments.add(*files), **untrusted)
                opening["attachments"] = [str(file.pk) for file in files]
            question.context = notes.beside(execution, question, opening["content"])
            output = loop.answer(execution, question, opening)
            steps = [step for step in execution.steps_before(execution.position) if step.position >= start]
            usage = Run().usage_with(*(step.child if step.child_id else step for step in steps))
            return dataclasses.replace(output, usage=Run(**usage).usage)

    def call_agent(self, name: str, input: Input | str) -> Output:
        return self.call_agents([(name, input)])[0]

    def call_agents(self, calls: Iterable[tuple[str, Input | str]]) -> list[Output]:
        asked = [(name, Input(input) if isinstance(input, str) else input) for name, input in calls]
        with self.journalled() as execution:
            steps, inputs = [], {}
            for name, input in asked:
                step = execution.next_step("agent", name, input={"arguments": {"message": input.message}})
                steps.append(step)
                inputs[step.position] = input
            run_calls(execution, steps, dict, since=None, inputs=inputs)
            outputs = []
            for step in steps:
                if step.status != "succeeded" or step.child is None:
                    raise RunFailed(step.error_code, step.error_message)
                outputs.append(Output(step.child.answer, step.child.data, step.child.usage))
            return outputs

    def call_tool(self, tool: str | Tool, args: dict[str, Any]) -> dict[str, Any]:
        execution = self._execution
        with self.journalled():
            name = tool if isinstance(tool, str) else tool.name
            toolbox = Toolbox(execution, [tool])
            step = execution.next_step(toolbox.kind_of(name), name, input={"arguments": jsontext.plain(args)})
            run_calls(execution, [step], toolbox.allowed, since=None)
            return jsontext.plain(step.output)  # a copy

    def step(
        self,
        key: str,
        function: Callable[..., Any],
        *,
        effect: Effect,
        idempotent: bool = False,
        untrusted: bool = False,
        approval: Approval = "none",
        timeout: float | None = None,
    ) -> Any:
        traits = {"idempotent": idempotent, "untrusted": untrusted, "approval": approval, "timeout": timeout}
        tool = Checkpoint(key, function, effect=effect, **traits)
        with self.journalled():
            step = self._execution.next_step("checkpoint", key, input={"arguments": {}})
            run_calls(self._execution, [step], lambda: {tool.name: tool}, since=None)
        if step.status != "succeeded":
            code = "outcome_unknown" if step.status == "unknown" else step.error_code
            code = code if code in ("outcome_unknown", "rejected", "approval_expired") else "step_failed"
            raise RunFailed(code, f"The step {key!r} failed: {step.error_message}", step.error_detail)
        return jsontext.plain(step.output["result"])

    @contextlib.contextmanager
    def journalled(self) -> Iterator[Execution]:
        """For Steward's own agents, which take steps of any kind. It is not in the public contract."""
        if self._busy or threading.get_ident() != self._thread:
            raise RuntimeError(
                "Steps cannot be nested or taken from other threads: a replay needs one order."
            )
        if in_transaction():
            raise RuntimeError(
                "A step cannot be taken inside a transaction, whose rollback would erase its record. "
                'Put the database work in context.step(..., effect="write").'
            )
        lease = self._execution.lease
        lease.check()
        self._busy = True
        try:
            yield self._execution
        except Exception as error:
            if not is_outage(error):
                raise
            lease.stop(Outage())
            raise Outage from error
        except Interrupt as interrupt:
            lease.stop(interrupt)  # so that it is raised again if the agent swallows it
            raise
        finally:
            self._busy = False
