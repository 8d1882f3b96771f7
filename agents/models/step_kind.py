"""What a kind of step knows about itself. Steward's own kinds are in `agents.engine.steps.kinds`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from django.db.models import Q

if TYPE_CHECKING:
    from agents.engine import Execution, Texts, Transcript
    from agents.models import Run, Step

Events = Iterable[tuple[str, dict[str, Any]]]  # each a type and its data


class StepKind:
    """A subclass with a `name` is a kind.

    By default a step is only an entry in the log: the model and the listeners hear nothing of it. A step of a
    kind that this release does not know is shown in that way too.
    """

    known: ClassVar[dict[str, "StepKind"]] = {}

    name = ""  # ten characters at most
    label: Any = ""
    running_label: Any = ""  # in place of "Running", for a step that does no work meanwhile
    tool = ""  # a tool whose calls become steps of this kind
    template = ""  # shows its `details` on the run's page
    is_model_call = False  # it has a request and a reply
    is_call = False  # it has arguments and a result, and may need approval
    is_shown = False  # as a call, to the person who asked
    is_guarded = False  # it needs confirmation after untrusted text, if it changes something or is outbound
    runs_as_tool = False  # a tool carries it out
    has_child = False  # another agent's run does. With neither, `take` does.

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            StepKind.known[cls.name] = cls()

    def take(self, execution: "Execution", step: "Step") -> None:
        """Close and save the step, or park the run. After a crash this is called again."""
        raise NotImplementedError

    def cut_short(self, run: "Run", step: "Step", heard: "Texts", crashed: bool) -> str:
        """Close the step, because its run is ended from outside. Returns what it had said by then."""
        step.close("cancelled")
        return ""

    def transcribe(self, step: "Step", transcript: "Transcript") -> None:
        """Add its messages to what the model is sent, and the conversation keeps."""

    def is_spoken(self, step: "Step") -> bool:
        """Whether listeners hear its text as it is written."""
        return False

    def opening_events(self, step: "Step", details: bool) -> Events:
        return ()

    def closing_events(self, step: "Step", details: bool) -> Events:
        return ()

    def may_have_acted(self, step: "Step") -> bool:
        return False

    def notes(self, step: "Step") -> Iterable[Any]:
        """What may have shaped the answer without being a failure, for the top of the run's page."""
        return ()

    def preview(self, step: "Step", sensitive: Mapping[str, Sequence[str]]) -> str:
        """One line for the run's page."""
        return ""

    def details(self, step: "Step", steps: Sequence["Step"], *, request: bool) -> dict[str, Any]:
        """For those who may see prompts and raw results. `steps` are all of its run's."""
        return {}


def kind_choices() -> list[tuple[str, Any]]:
    return [(name, kind.label) for name, kind in StepKind.known.items()]


def shown_calls() -> Q:
    return Q(kind__in=[name for name, kind in StepKind.known.items() if kind.is_shown])
