"""Child runs. They run on the parent's thread, so a full pool of workers cannot deadlock on them."""

from django.utils import timezone
from django.utils.translation import gettext as _

from agents import hooks, signals
from agents.conf import conf
from agents.definitions import catalog
from agents.definitions.configuration import Configuration
from agents.definitions.contract import Input
from agents.engine.journal.execution import Execution
from agents.engine.prompting import attachments
from agents.engine.steps import replay
from agents.errors import Invalid, StewardError
from agents.models import Run, Step
from tools.execution import render
from tools.plumbing import jsontext


def call(execution: Execution, step: Step, name: str, input: Input) -> None:
    """Start or resume the step's child, and close the step with its result."""
    try:
        child = step.child or _create(execution, step, name, input)
    except StewardError as error:
        _fail(execution, step, error.code, error.message)
        return
    if not child.finished:
        if child.status != "running":
            execution.save(after=lambda: Run.objects.filter(pk=child.pk).update(status="running"))
        execution.child_position = step.position
        execution.play(Execution(child, execution.lease, execution.play, parent=execution))
    if child.status != "succeeded":
        _fail(execution, step, child.error_code, child.error_message)
        return
    result = child.answer if child.data is None else child.data
    step.output = jsontext.loads(render({"status": "success", "result": result}))
    step.close("succeeded")
    execution.save(step)


def _create(execution: Execution, step: Step, name: str, input: Input) -> Run:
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
    execution.save(step, before=store, **execution.distrust("an attached file" if files else ""))
    return child


def _fail(execution: Execution, step: Step, code: str, message: str) -> None:
    step.output = {"status": "error", "message": message}
    step.close("failed", code, message)
    execution.save(step)
