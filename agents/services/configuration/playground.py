"""Trying an edit of an agent before it is saved. Only `read` tools are executed."""

from typing import Any

from django.utils.translation import gettext as _

from agents.definitions.configuration import Configuration
from agents.definitions.spec import AgentSpec
from agents.errors import Invalid
from agents.models import Agent, Run
from agents.providers import Message
from agents.services.access import Actor
from agents.services.configuration.agent_edit import check_edit, trial_spec
from agents.services.configuration.inventory import Inventory
from agents.services.runs.starting import RunRequest, start_run
from tools.plumbing import jsontext

VIA = "playground"


def prepare(actor: Actor, values: dict[str, Any], agent: Agent | None = None) -> AgentSpec:
    """Refuses whatever saving would refuse. The run names a version only if nothing is edited."""
    edit = check_edit(actor, values, agent)
    return trial_spec(edit.after, agent.version or None if agent and not edit.changes else None)


def assembled_prompt(spec: AgentSpec) -> str:
    return Configuration.current(spec).system_message(spec.system_prompt, spec.tone, spec.use_master_prompt)


def skipped_tools(spec: AgentSpec) -> list[str]:
    inventory = Inventory()
    tools = inventory.tools.values() if spec.all_tools else inventory.tools_of(spec)
    return [tool.name for tool in tools if tool.effect != "read"]


def start_trial(actor: Actor, spec: AgentSpec, message: str, exchanges: str = "[]", data: str = "") -> Run:
    """`exchanges` is the conversation so far, as JSON: pairs of a message and its answer."""
    history = _history(exchanges)
    try:
        given = jsontext.parse(data) if data.strip() else None
    except ValueError as error:
        raise Invalid("invalid_data", _("The data is not valid JSON: %s") % error) from None
    request = RunRequest(
        agent=spec, message=message, history=history, data=given, stateless=True, dry_run=True, via=VIA
    )
    return start_run(actor, request)


def _history(exchanges: str) -> list[Message]:
    refusal = Invalid("invalid_request", _("The earlier messages could not be read. Start over."))
    try:
        pairs = jsontext.parse(exchanges)
    except ValueError:
        raise refusal from None
    messages: list[Message] = []
    for pair in pairs if isinstance(pairs, list) else [None]:
        match pair:
            case [str(question), str(answer)]:
                messages += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
            case _:
                raise refusal
    return messages
