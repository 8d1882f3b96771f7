"""Child runs. They run under their root's lease, and take no place in the workers' pool."""

import functools
from collections.abc import Callable, Sequence

from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import hooks, signals
from agents.conf import conf
from agents.definitions import catalog
from agents.definitions.configuration import Configuration
from agents.definitions.contract import Input
from agents.engine.journal.branches import Fork, Job
from agents.engine.journal.execution import Execution
from agents.engine.journal.lease import Lease
from agents.engine.prompting import attachments
from agents.engine.steps import replay
from agents.engine.steps.toolbox import Toolbox
from agents.errors import Invalid, StewardError
from agents.models import Run, Step
from tools.execution import render
from tools.plumbing import jsontext


def can_run_together(execution: Execution) -> bool:
    """Other threads cannot see into a test's transaction, and a recording's results come in one order."""
    return not (connection.in_atomic_block or replay.recording_of(execution))


def prepare(execution: Execution, step: Step, input: Input | None) -> Callable[[], object]:
    """Give the step its child, or close it. Returns what must be stored together with the step."""
    if child := step.child:
        return lambda: Run.objects.filter(pk=child.pk, finished_at=None).update(status="running")
    name = step.key if input else step.key.removeprefix("ask_")
    try:
        return _create(execution, step, name, input or Input(step.input["arguments"]["message"]))
    except StewardError as error:
        _fail(step, error.code, error.message)
        return lambda: None


def run(execution: Execution, steps: Sequence[Step], meanwhile: Callable[[], None] | None) -> None:
    """Take the children of these stored steps to their ends, and close the steps with their results."""
    if len(steps) == 1 and not meanwhile:
        _play(execution, steps[0], execution.lease)
        return
    jobs = [Job(functools.partial(_play, execution, step), _may_act(execution, step)) for step in steps]
    Fork(execution.lease, jobs).run(meanwhile or (lambda: None))


def _may_act(execution: Execution, step: Step) -> bool:
    """A model counts on its calls being made in order, so later ones must see what this delegate changes."""
    if step.exchange is None or step.child is None:
        return False
    child = Execution(step.child, execution.lease, execution.play, execution)
    agent = child.config.agent
    if agent.in_code or agent.steps or agent.delegates:
        return True
    tools = Toolbox(child, agent.all_tools or agent.allowed_tools, agent.tool_groups).allowed()
    return any(tool.effect != "read" for tool in tools.values())


def _play(execution: Execution, step: Step, lease: Lease) -> None:
    child: Run = step.child  # type: ignore[assignment]
    if not child.finished:
        execution.play(Execution(child, lease, execution.play, execution, step.position))
    if child.status == "succeeded":
        result = child.answer if child.data is None else child.data
        step.output = jsontext.loads(render({"status": "success", "result": result}))
        step.close("succeeded")
    else:
        _fail(step, child.error_code, child.error_message)
    execution.save(step)


def _create(execution: Execution, step: Step, name: str, input: Input) -> Callable[[], None]:
    if len(execution.chain) > conf.MAX_DELEGATION_DEPTH:
        raise Invalid(
            "depth_limit", _("Agents can delegate %d levels deep at most.") % conf.MAX_DELEGATION_DEPTH
        )
    if len(input.message) > conf.MAX_MESSAGE_CHARS:
        raise Invalid(
            "message_too_long", _("A message can have %d characters at most.") % conf.MAX_MESSAGE_CHARS
        )
    agent = replay.as_child(execution, catalog.find(name))
    if not agent.admits(execution.principal):
        raise catalog.unknown_agent(name)
    files = attachments.gather_files(execution.user, input.attachments, patient=True)
    parent = execution.run
    child = Run(
        agent=agent.name,
        version=agent.version,
        config=Configuration.current(agent).snapshot(),
        user_id=parent.user_id,
        visitor_id=parent.visitor_id,
        api_key_id=parent.api_key_id,
        via=parent.via,
        purpose=parent.purpose,
        dry_run=parent.dry_run,
        parent=parent,
        root=execution.lease.run,
        message=jsontext.clean_text(input.message),
        input=jsontext.plain({"data": input.data, "attachments": [file.pk for file in files]}),
        status="running",
        started_at=timezone.now(),
    )

    def store() -> None:
        child.config.store()
        child.save(force_insert=True)
        child.attachments.add(*files)
        hooks.announce(signals.run_started, Run, run=child)

    step.child, step.started_at = child, timezone.now()
    step.input["label"] = agent.label
    return store


def _fail(step: Step, code: str, message: str) -> None:
    step.output = {"status": "error", "message": message}
    step.close("failed", code, message)
