"""One run while a worker has it: its journal, its configuration and its place in a tree of runs."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NoReturn

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.definitions.configuration import Configuration
from agents.engine.journal import observers
from agents.engine.journal.interrupts import Fatal, TooNew
from agents.engine.journal.lease import Lease
from agents.engine.prompting.prompt import Prompter
from agents.models import Run, Step
from agents.principals import Principal
from tools import ToolContext
from tools.plumbing import jsontext, sql

INTERRUPTED = "interrupted"

# A step's identity and input never change once it is stored.
OUTCOME_FIELDS = (
    *("status", "output", "error_code", "error_message", "error_detail", "started_at", "duration_ms"),
    *("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens", "cost", "estimated", "child"),
    "effect",
)


def page_of(root: Run) -> Mapping[str, Any]:
    return jsontext.plain(root.input.get("page", {}))  # a copy


def tool_context(principal: Principal, root: Run, step: Step, approved: Any = None) -> ToolContext:
    identity = str(step.run_id), step.idempotency_key
    return ToolContext(principal.user, *identity, approved, principal.visitor, page_of(root))


class Execution:
    def __init__(
        self,
        run: Run,
        lease: Lease,
        play: Callable[["Execution"], None],
        parent: "Execution | None" = None,
        place: int = 0,
    ) -> None:
        self.run = run
        self.lease = lease
        self.play = play  # runs a child
        self.chain: list[Execution] = [*parent.chain, self] if parent else [self]  # from the root down
        self.principal: Principal = parent.principal if parent else Principal.behind(run)
        self.config = Configuration.load(run.config)
        self.prompter = Prompter(run)
        self.steps = {step.position: step for step in sql.select(Step, run=run.pk, order="position")}
        for step in self.steps.values():
            step.run = run
        unknown = {f"the kind of step {step.kind}" for step in self.steps.values() if not step.behaviour.name}
        if unknown := unknown | {f"the setting {name}" for name in Configuration.unknown_in(run.config)}:
            raise TooNew(", ".join(sorted(unknown)))
        # By position, as the database has them. A step that could not be stored looks finished in `steps`.
        self.open_steps = {step.position for step in self.steps.values() if not step.finished}
        self.position = 0  # of the next step
        self.place = place  # the position of the parent's step that it answers
        self.stored_prompts: set[str] = set()

    @property
    def user(self) -> Any:
        return self.principal.user

    def next_step(self, kind: str, key: str, **fields: Any) -> Step:
        """The step that the journal has at this position, or else a new one that is not yet stored."""
        position, key = self.position, key[:200]
        self.position += 1
        step = self.steps.get(position)
        if step is None:
            fields.setdefault("agent", self.run.agent)
            return Step(run=self.run, position=position, kind=kind, key=key, **fields)
        if (step.kind, step.key) != (kind, key):
            raise self._diverged(step, f"{kind} {key!r}")
        return step

    def check_all_replayed(self) -> None:
        for step in self.steps.values():
            if step.position >= self.position:
                raise self._diverged(step, "nothing")

    def _diverged(self, step: Step, instead: str) -> Fatal:
        message = (
            f"The agent {self.run.agent!r} cannot be resumed: step {step.position} was {step.kind} "
            f"{step.key!r} before, and is {instead} now. Its code has changed or is not deterministic."
        )
        return Fatal("replay_diverged", message)

    def is_stored(self, step: Step) -> bool:
        return step.position in self.steps

    def steps_before(self, position: int) -> list[Step]:
        return [step for step in self.steps.values() if step.position < position]

    def save(
        self,
        *steps: Step,
        before: Callable[[], object] | None = None,
        after: Callable[[], object] | None = None,
        **root_changes: Any,
    ) -> None:
        """Store steps, with whatever must commit together with them."""

        def work() -> None:
            if before:
                before()
            for step in steps:
                if self.is_stored(step):
                    sql.save(step, OUTCOME_FIELDS)
                else:
                    sql.insert(step)
            if after:
                after()

        if any(step.finished and step.error_code != INTERRUPTED for step in steps):
            root_changes["crashes"] = 0
        # Listeners have heard a reply's text as it came, and what it leads to has a write of its own.
        replied = len(steps) == 1 and steps[0].behaviour.is_model_call and steps[0].status == "succeeded"
        with self.lease.writing():
            self.lease.write(work, quietly=replied, **root_changes)
            self.steps.update((step.position, step) for step in steps)
            self.open_steps -= {step.position for step in steps}
            self.open_steps |= {step.position for step in steps if not step.finished}
        observers.tell_ends(steps)

    def save_with_usage(self, step: Step, after: Callable[[], object], **options: Any) -> None:
        """Store a model call, and add its usage to this run and its ancestors."""
        with self.lease.writing():
            root, *children = [(link.run, link.run.usage_with(step)) for link in self.chain]

            def also() -> None:
                for run, usage in children:
                    Run.objects.filter(pk=run.pk).update(**usage)
                after()

            self.save(step, after=also, **root[1], **options)
            for run, usage in children:
                vars(run).update(usage)

    def park(
        self,
        status: str,
        *steps: Step,
        until: datetime | None = None,
        after: Callable[[], object] | None = None,
        **root_changes: Any,
    ) -> NoReturn:
        """Give the whole tree of runs up, thread and all."""

        def also() -> None:
            if len(self.chain) > 1:
                self.lease.run.descendants.filter(status="running").update(status=status)
            if after:
                after()

        root_changes |= {"status": status, "run_after": until or timezone.now(), "lease": None}
        self.lease.park(lambda: self.save(*steps, after=also, hand_back=False, **root_changes))

    def check_user(self, *, refresh: bool = True) -> None:
        """Rights can be taken away while a run is under way."""
        principal = self.principal.as_of_now() if refresh else self.principal
        if principal is None or not principal.is_active:
            raise Fatal("user_inactive", _("The account that started this run is no longer active."))
        self.principal = principal
        if not self.config.agent.admits(principal):
            raise Fatal("forbidden", _("The account that started this run may no longer use this agent."))

    def tool_context(self, step: Step, approved: Any = None) -> ToolContext:
        return tool_context(self.principal, self.lease.run, step, approved)

    def distrust(self, source: str) -> dict[str, Any]:
        """The change to the root that records where outsiders' text came from. The first source stays."""
        return {"untrusted": source[:200]} if source and not self.lease.run.untrusted else {}
