"""Who speaks next in a conversation.

One run at a time has the floor, and adds its messages in one piece, so the history is always valid to send.
A message that comes meanwhile is a run that is next. A run that waits for a person steps aside for it, and
its outcome joins later, between two turns. While staff hold the conversation, messages only join it.

All of this happens under the lock of the conversation's row, in the transaction that made it due.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from agents import hooks, signals
from agents.engine.journal import conversations
from agents.engine.live.channels import channel
from agents.engine.live.pieces import CHANGED
from agents.engine.steps.toolbox import loaded_groups
from agents.models import Attachment, Conversation, Message, Run, Step
from agents.models.run import ACTIVE, IN_LINE
from agents.models.step import OPEN
from tools.plumbing import jsontext, sql

NEVER = timedelta(days=36_500)  # a run that is next is not due, so no worker of any release takes it
RESULT_CHARS = 4000
PENDING = {
    "status": "pending",
    "message": "This was asked for, and waits for a person's approval. Do not ask for it again, and do not "
    "say that it is done. A later note will tell what became of it.",
}
# Those that will still add to their conversation, without having the floor.
LINE = Q(standing__in=IN_LINE) & (Q(standing=Run.Standing.ASIDE) | Q(status="queued"))

given = Signal()  # run_id; after the commit


def lock(conversation_id: Any, **changes: Any) -> Conversation | None:
    """Until the transaction ends. None if it has been deleted."""
    conversation = sql.updated(
        Conversation, {"pk": conversation_id}, {"updated_at": timezone.now()} | changes
    )
    transaction.on_commit(lambda: channel(conversation_id).publish(CHANGED))
    return conversation


def speaker(conversation_id: Any) -> QuerySet[Run]:
    return Run.objects.filter(conversation=conversation_id, standing=Run.Standing.FLOOR, status__in=ACTIVE)


def enter(run: Run, conversation: Conversation, last: Message | None, files: Sequence[Attachment]) -> Message:
    """Give the run what it takes from its conversation. Returns its question. Neither is stored yet."""
    run.untrusted = conversation.untrusted or run.untrusted
    if conversation.loaded_groups:
        run.input["loaded_groups"] = conversation.loaded_groups
    if conversation.has_line:
        run.input["beside"] = True
    return conversations.question_of(run, last, files)


def leave(run: Run, steps: Sequence[Step]) -> bool:
    """For a run that has ended. Returns whether `advance` has something to do."""
    if run.conversation_id is None or run.standing == Run.Standing.NEXT:
        return False
    if run.standing == Run.Standing.FLOOR:
        conversations.add_outcome(run, steps)
    conversation = lock(run.conversation_id, **_left_behind(run, steps))
    return bool(conversation and conversation.has_line)


@transaction.atomic
def advance(conversation_id: Any) -> None:
    """Do whatever can be done now. It is safe to call at any time."""
    conversation = Conversation.objects.select_for_update(no_key=True).filter(pk=conversation_id).first()
    if conversation is None:
        return
    line = conversation.runs.filter(LINE).order_by("created_at")
    coming = line.filter(standing=Run.Standing.NEXT)
    ended = line.filter(standing=Run.Standing.ASIDE).exclude(status__in=ACTIVE)
    if conversation.held or coming.exists() or ended.exists():
        # Others lock a run before its conversation. One that is locked now is left to them, or to the chore.
        for run in speaker(conversation_id).filter(status="waiting").select_for_update(skip_locked=True):
            _step_aside(run)
        if not speaker(conversation_id).exists():
            conversation = lock(conversation_id, has_line=True) or conversation
            for run in ended.all():
                _join_outcome(run, conversation)
            for run in coming.select_for_update():
                _take_turn(run, conversation)
                if not conversation.held:
                    break
    sql.update(Conversation, {"pk": conversation_id}, {"has_line": line.exists()})


def advance_everywhere() -> None:
    for conversation_id in set(
        Run.objects.filter(LINE).exclude(status="waiting").values_list("conversation", flat=True)
    ):
        advance(conversation_id)


@hooks.during(signals.approval_requested, when=lambda run, approval: run.conversation_id)
def _make_way(run: Run, approval: Any) -> None:
    advance(run.conversation_id)


def pending_calls(root: Run) -> list[Step]:
    """Those of other runs that this one's history shows as pending."""
    if "beside" not in root.input:
        return []
    others = Run.objects.filter(conversation=root.conversation_id, standing=Run.Standing.ASIDE).exclude(
        pk=root.pk
    )
    asked = Step.objects.filter(approvals__run__in=others, status__in=(*OPEN, "succeeded", "unknown"))
    return list(asked.distinct().order_by("pk"))


def is_asked_already(root: Run, step: Step) -> bool:
    call = step.key, step.input["arguments"]
    return any((other.key, other.input.get("arguments")) == call for other in pending_calls(root))


def _left_behind(run: Run, steps: Sequence[Step]) -> dict[str, Any]:
    """Only what it has, since another run may have left more."""
    state = {"untrusted": run.untrusted, "loaded_groups": run.standing == "" and loaded_groups(run, steps)}
    return {name: value for name, value in state.items() if value}


def _step_aside(run: Run) -> None:
    steps = list(run.steps.order_by("position"))
    conversations.add_so_far(run, steps, PENDING)
    lock(run.conversation_id, **_left_behind(run, steps))
    sql.update(Run, {"pk": run.pk}, {"standing": Run.Standing.ASIDE})


def _take_turn(run: Run, conversation: Conversation) -> None:
    last = conversations.last_of(conversation.pk)
    sql.insert(enter(run, conversation, last, list(run.attachments.all())))
    run.standing, run.run_after = Run.Standing.FLOOR, timezone.now()
    if conversation.held:  # the run stays, as what holds the message's files and its idempotency key
        run.status, run.purpose, run.finished_at = "succeeded", Run.Purpose.INTERNAL, timezone.now()
        lock(conversation.pk, **_left_behind(run, ()))
        transaction.on_commit(lambda: channel(run.pk).publish(CHANGED))
    else:
        transaction.on_commit(lambda: given.send(Run, run_id=run.pk), robust=True)
    run.save(
        update_fields=["standing", "run_after", "input", "untrusted", "status", "purpose", "finished_at"]
    )


def _join_outcome(run: Run, conversation: Conversation) -> None:
    steps = {step.position: step for step in run.steps.order_by("position") if step.behaviour.is_call}
    since = min(run.all_approvals.values_list("position", flat=True), default=0)
    for row in run.messages.filter(role="tool"):
        if step := steps.get(row.display.pop("position", None)):
            row.display["status"] = step.status
            row.save(update_fields=["display"])
    calls = [step for step in steps.values() if step.position >= since]
    results = "".join(
        f"\n{step.key}: {jsontext.dumps(step.output or step.status)[:RESULT_CHARS]}" for step in calls
    )
    ending = "It was withdrawn. " if run.status == "cancelled" else ""
    note = f"[What was pending has ended. {ending}A call that is not listed here was not run.{results}]"
    shown = [{"label": step.label, "status": _status(step)} for step in calls if step.behaviour.is_shown]
    fields = {"kind": Message.Kind.OUTCOME, "internal": True, "display": {"calls": shown}}
    conversations.append(conversation.pk, {"role": "user", "content": note}, run, **fields)
    if run.answer_or_data and not conversation.held:
        conversations.append(conversation.pk, {"role": "assistant", "content": run.answer_or_data}, run)
    sql.update(Run, {"pk": run.pk}, {"standing": Run.Standing.JOINED})


def _status(step: Step) -> str:
    return "declined" if step.error_code in ("rejected", "approval_expired") else step.status
