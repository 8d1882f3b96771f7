"""The kinds of step that a workflow adds to the journal, beside tool calls, child runs and timers."""

from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from agents import engine
from agents.features.workflows.shape import WorkflowStep
from agents.models import Step
from agents.models.step_kind import StepKind
from tools import Tool, ToolContext

SKIPPED = "skipped"  # the code of a step whose condition did not hold


class NoteStep(StepKind):
    """What the workflow did by itself: it said a text, passed a step over, or met a mistake."""

    name, label = "note", _("Workflow")

    def preview(self, step: Step, sensitive: Any) -> str:
        text = Truncator(step.input.get("text", "")).chars(140)
        return _("Skipped. %s") % text if step.error_code == SKIPPED else text


class ConsentStep(engine.CallStep):
    """An administrator put it there and not a model, and it does nothing but pass the gate."""

    name, label = "consent", _("Question to a person")
    runs_as_tool = True
    is_guarded = False

    def may_have_acted(self, step: Step) -> bool:
        return False


class Consent(Tool):
    """Its label outlives the log and is mailed, so the question itself is an argument."""

    effect = "write"  # so that it keeps its place among changes, and a test goes on without asking anyone
    visitors = True  # the workflow has admitted them

    def __init__(self, step: WorkflowStep) -> None:
        self.name, self.label = step.key, step.label
        self.approval = "user" if step.approver == "user" else "staff"
        self.approver_permission = step.permission

    def get_definition(self) -> dict[str, Any]:
        return {"type": "function", "function": {"name": self.name, "parameters": {"type": "object"}}}

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        return "approved"
