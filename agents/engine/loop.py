"""The loop: ask the model, run the tools that it asks for, and repeat until it answers."""

from django.utils.translation import gettext as _

from agents.conf import conf
from agents.definitions.contract import Output
from agents.engine.journal.execution import Execution
from agents.engine.prompting.prompt import CORRECTION
from agents.engine.steps.admission import REPEATED
from agents.engine.steps.model_call import call_model
from agents.engine.steps.question import Question
from agents.engine.steps.tool_calls import run_calls
from agents.errors import RunFailed
from agents.models import Step
from agents.providers import Message, ToolCall

MAX_CORRECTIONS = 2


def answer(execution: Execution, question: Question, opening: Message) -> Output:
    turns_left = question.options.max_turns or execution.config.agent.max_turns
    corrections_left = MAX_CORRECTIONS
    new = [opening]
    while True:
        reply = call_model(execution, question, new, must_answer=turns_left <= 0)
        new = []

        if reply.get("tool_calls") and turns_left > 0:
            steps = _call_tools(execution, question, reply["tool_calls"])
            going_in_circles = all(step.error_code == REPEATED for step in steps)
            turns_left = 0 if going_in_circles else turns_left - 1
            continue

        if not reply["content"].strip():
            raise RunFailed("max_turns", _("The agent reached its limit of turns without an answer."))
        if question.format is None:
            return Output(reply["content"])
        try:
            return Output(*question.format.read(reply["content"]))
        except ValueError as problem:
            if not corrections_left:
                message = _("The model's answer did not have the required form, even after corrections.")
                raise RunFailed("invalid_output", message, str(problem)) from None
            corrections_left -= 1
            new = [{"role": "user", "content": f"{CORRECTION}{problem}. Send only the corrected JSON."}]


def _call_tools(execution: Execution, question: Question, calls: list[ToolCall]) -> list[Step]:
    """Calls beyond the limit get no step, and the transcript tells the model that they were not run."""
    steps = [
        execution.next_step(
            question.toolbox.kind_of(call["name"]),
            call["name"],
            exchange=question.exchange,
            input={"call_id": call["id"], "arguments": call["arguments"]},
        )
        for call in calls[: conf.MAX_CALLS_PER_TURN]
    ]
    run_calls(execution, steps, question.toolbox.allowed, since=question.start)
    return steps
