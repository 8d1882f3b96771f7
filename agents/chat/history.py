"""A conversation as turns: each of the user's messages with all that answered it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Prefetch, QuerySet

from agents import masking
from agents.chat import parts
from agents.models import Approval, Attachment, Conversation, Message, Run, Step
from agents.models.step import CONVERSATION_EXCHANGE
from agents.models.step_kind import shown_calls
from agents.services.access import Actor
from agents.services.conversations.own import shown_messages
from agents.services.runs.cards import refresh
from agents.services.runs.citations import Said, citations_in

Turn = dict[str, Any]

PAGE_TURNS = 20


def page(
    actor: Actor, conversation: Conversation, before: int | None = None
) -> tuple[list[Turn], int | None]:
    """The latest turns before a position, oldest first, and the position to ask for next."""
    refresh(Approval.objects.filter(run__conversation=conversation))
    messages = shown_messages(conversation)
    if before is not None:
        messages = messages.filter(position__lt=before)
    questions = messages.filter(role="user").order_by("-offset").values_list("position", flat=True)
    starts = list(questions[: PAGE_TURNS + 1])
    earlier = starts[PAGE_TURNS - 1] if len(starts) > PAGE_TURNS else None
    return turns(actor, messages.filter(position__gte=earlier or 0)), earlier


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
        if row.role == "user":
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
    return {
        "id": question.pk,
        "message": question.content,
        "attachments": [
            {"id": str(file.pk), "name": file.name, "size": file.size, "media_type": file.media_type}
            for file in attached
        ],
        "created_at": question.created_at.isoformat(),
        "run": run and _run(run),
        "parts": list(_parts(actor, replies, run)) if run is None or run.finished else [],
        "answer": "\n\n".join(said),
    }


def _run(run: Run) -> dict[str, Any]:
    return {
        "id": str(run.pk),
        "agent": run.agent,
        "status": run.status,
        "finished": run.finished,
        "error": run.error,
        "delay": run.delayed_by,
        "notices": run.notices or [],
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
    event = {"id": step.position, "label": label or step.label, "status": step.status}
    if step.input and actor.sees_details(step.run):  # a purged step has none
        event |= {"arguments": masking.arguments_of(step), "result": step.output}
    asked = [row for row in step.run.all_approvals.all() if row.position == step.position]
    asked.sort(key=lambda row: row.created_at)
    return [parts.call(event), *(parts.approval(actor, row) for row in asked)]
