"""A conversation as turns: each of the user's messages with all that answered it, and what came between."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Prefetch, Q, QuerySet

from agents import masking
from agents.chat import parts
from agents.models import Approval, Attachment, Conversation, Message, Run, Step
from agents.models.step import CONVERSATION_EXCHANGE
from agents.models.step_kind import shown_calls
from agents.services.access import Actor
from agents.services.conversations import state
from agents.services.conversations.messages import describe_file
from agents.services.conversations.own import told_messages
from agents.services.runs.cards import refresh
from agents.services.runs.citations import Said, citations_in
from agents.services.runs.describing import describe_notices

Turn = dict[str, Any]

PAGE_TURNS = 20


def page(
    actor: Actor, conversation: Conversation, before: int | None = None
) -> tuple[list[Turn], int | None]:
    """The latest turns before a position, oldest first, and the position to ask for next."""
    refresh(Approval.objects.filter(run__conversation=conversation))
    messages = told_messages(conversation)
    if before is not None:
        messages = messages.filter(position__lt=before)
    questions = (
        messages.filter(Q(role="user") | ~Q(kind="")).order_by("-offset").values_list("position", flat=True)
    )
    starts = list(questions[: PAGE_TURNS + 1])
    earlier = starts[PAGE_TURNS - 1] if len(starts) > PAGE_TURNS else None
    # Before the messages, or one that took its turn in between would be in neither.
    coming = _coming(conversation) if before is None and conversation.has_line else []
    found = turns(actor, messages.filter(position__gte=earlier or 0))
    taken = {turn["run"]["id"] for turn in found if turn["run"]}
    return [*found, *(turn for turn in coming if turn["run"]["id"] not in taken)], earlier


def _coming(conversation: Conversation) -> list[Turn]:
    """The messages that wait for their turn."""
    runs = state.coming(conversation)
    return [
        _head(str(run.pk), run.created_at)
        | {
            "message": run.message,
            "attachments": list(map(describe_file, run.attachments.all())),
            "run": _run(run),
        }
        for run in runs.prefetch_related("steps", Prefetch("attachments", Attachment.objects.defer("text")))
    ]


def _head(key: object, created_at: datetime, kind: str = "question") -> Turn:
    empty: Turn = {"message": "", "attachments": [], "run": None, "parts": [], "answer": "", "citations": []}
    return {"id": key, "kind": kind, "created_at": created_at.isoformat(), **empty}


def turn_of(actor: Actor, run: Run) -> Turn | None:
    """None if its messages have been replaced or deleted."""
    return next(iter(turns(actor, run.messages.filter(internal=False))), None)


def turns(actor: Actor, messages: QuerySet[Message]) -> list[Turn]:
    calls = Step.objects.filter(shown_calls()).order_by("position")
    # Runs before messages: otherwise one that ended in between would seem to have said nothing.
    runs = (
        Run.objects.filter(pk__in=messages.values("run"))
        .defer("message", "input", "answer")
        .prefetch_related("config", Prefetch("steps", calls), "all_approvals__step")
        .in_bulk()
    )
    rows = list(messages.order_by("offset"))
    keys = {key for row in rows for key in row.extra.get("attachments", ())}
    files = {str(file.pk): file for file in Attachment.objects.filter(pk__in=keys).defer("text")}
    exchanges: list[list[Message]] = []
    for row in rows:
        if row.role == "user" or row.kind:
            exchanges.append([row])
        elif exchanges:
            exchanges[-1].append(row)
    found = [_turn(actor, asked, replies, runs.get(asked.run_id), files) for asked, *replies in exchanges]
    said = [
        Said(turn["answer"], last.conversation_id, last.created_at)
        for turn, (*_, last) in zip(found, exchanges, strict=True)
    ]
    for turn, citations in zip(found, citations_in(actor, said), strict=True):
        turn["citations"] = [parts.citation(each) for each in citations]
    return found


def _turn(
    actor: Actor, question: Message, replies: Sequence[Message], run: Run | None, files: dict[str, Attachment]
) -> Turn:
    attached = [files[key] for key in question.extra.get("attachments", ()) if key in files]
    said = [reply.content for reply in replies if reply.role == "assistant" and reply.content]
    turn = _head(question.pk, question.created_at, question.kind or "question") | {
        "answer": "\n\n".join(said)
    }
    if question.kind:
        return turn | _between(question, turn["answer"], run)
    return turn | {
        "message": question.content,
        "attachments": list(map(describe_file, attached)),
        "run": run and _run(run),
        "parts": list(_parts(actor, replies, run)) if run is None or run.finished or run.standing else [],
    }


def _between(head: Message, answer: str, run: Run | None) -> Turn:
    if head.kind == Message.Kind.EVENT:
        return {"event": head.display}
    if head.kind == Message.Kind.STAFF:
        return {
            "author": head.display["author"],
            "answer": head.content,
            "parts": [parts.prose("text", 0, head.content)],
        }
    cards = [parts.call(call | {"id": number}) for number, call in enumerate(head.display["calls"])]
    return {
        "agent": run and run.agent,
        "parts": cards + ([parts.prose("text", len(cards), answer)] if answer else []),
    }


def _run(run: Run) -> dict[str, Any]:
    return {
        "id": str(run.pk),
        "agent": run.agent,
        "status": run.status,
        "finished": run.finished,
        "standing": run.standing,
        "for_staff": run.purpose == Run.Purpose.INTERNAL,  # the message went to a person
        "error": run.error,
        "delay": run.delayed_by,
        "notices": describe_notices(run),
        "acted": any(step.behaviour.may_have_acted(step) for step in run.steps.all()),
        "feedback": {"rating": run.feedback, "comment": run.feedback_comment},
    }


def _parts(actor: Actor, replies: Sequence[Message], run: Run | None) -> Iterator[parts.Part]:
    """Messages outlive the log, so they give the order, and the log adds what it still has."""
    steps = list(run.steps.all()) if run else []
    cards: list[list[parts.Part]] = []
    texts: dict[tuple[int, str], list[str]] = defaultdict(list)
    for reply in replies:
        if reply.role == "assistant":
            if reply is replies[-1]:  # calls that an agent's code made are in no message
                cards += [_logged_call(actor, step) for step in steps]
                steps = []
            texts[len(cards), "reasoning"].append(reply.extra.get("reasoning", ""))
            texts[len(cards), "text"].append(reply.content)
        elif reply.display:
            while steps and steps[0].exchange != CONVERSATION_EXCHANGE:
                cards.append(_logged_call(actor, steps.pop(0)))
            if steps:
                cards.append(_logged_call(actor, steps.pop(0), reply.display["label"]))
            else:
                cards.append([parts.call(reply.display | {"id": f"message-{reply.pk}"})])
    cards += [_logged_call(actor, step) for step in steps]
    for count, card in enumerate([*cards, []]):
        for kind in ("reasoning", "text"):
            if text := "\n\n".join(filter(None, texts[count, kind])):
                yield parts.prose(kind, count, text)
        yield from card


def _logged_call(actor: Actor, step: Step, label: str = "") -> list[parts.Part]:
    status = "declined" if step.error_code == "already_pending" else step.status  # the first has not failed
    event = {"id": step.position, "label": label or step.label, "status": status}
    if step.input and actor.sees_details(step.run):  # a purged step has none
        event |= {"arguments": masking.arguments_of(step), "result": step.output}
    asked = [row for row in step.run.all_approvals.all() if row.position == step.position]
    asked.sort(key=lambda row: row.created_at)
    return [parts.call(event), *(parts.approval(actor, row) for row in asked)]
