"""Starting a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from agents import engine, providers
from agents.conf import conf
from agents.definitions.configuration import Configuration
from agents.definitions.spec import AgentSpec
from agents.engine import dispatch, question_of
from agents.errors import Conflict, Forbidden, Invalid, Throttled
from agents.models import Attachment, Conversation, Message, Run
from agents.models.run import ACTIVE
from agents.services.access import Actor, usable_agent
from agents.services.access.lookup import get_or_not_found
from agents.services.conversations.files import get_file
from agents.services.conversations.own import get_conversation, provisional_title
from agents.services.runs import backlog
from agents.services.runs.idempotency import Fingerprint, users_key
from tools.plumbing import jsontext, sql

PASSED_ON = "a message that was passed on"  # the source of a message that its sender marks as untrusted


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    agent: str | AgentSpec  # a spec runs as it is, saved or not: a draft, a judge, a published tool
    message: str = ""
    conversation: Any = None  # one of the user's, or its id; without one, a new one is begun
    stateless: bool = False
    attachments: Sequence[Any] = ()
    data: Any = None
    history: Sequence[providers.Message] = ()  # earlier messages, for a stateless run
    untrusted: str = ""  # where the message's text came from, if outsiders wrote it
    untrusted_history: str = ""  # the same for the history, where the message itself is the user's own
    replace: int | None = None  # one of the user's messages: it and all after it are dropped first
    dry_run: bool = False
    recording: engine.Recording | None = None  # answers every call, so that no tool runs
    idempotency_key: str = ""
    throttled: bool = True
    via: str = "code"
    purpose: str = Run.Purpose.ANSWER


def start_run(actor: Actor, request: RunRequest) -> Run:
    """Store a run and tell a worker."""
    run = create_run(actor, request)
    if run.status == "queued":
        dispatch(run.pk)
    return run


@engine.no_stray_uploads()
def create_run(actor: Actor, request: RunRequest, fingerprint: Fingerprint | None = None) -> Run:
    actor.require_scope("run")
    if not actor.principal.is_active:
        raise Forbidden("user_inactive", _("Only an active, signed-in user can use an agent."))
    agent = usable_agent(actor, request.agent)
    run = _unsaved_run(actor, agent, request)
    fingerprint = fingerprint or _fingerprint(run, request)
    vars(run).update(vars(fingerprint))
    if repeated := fingerprint.earlier_run():
        return repeated
    if is_throttled := request.throttled and actor.principal.is_person:
        _throttle(actor)
        backlog.require_room(run)
    files = engine.gather_files(actor.user, request.attachments, patient=not is_throttled)
    if actor.reachable_rows():  # or the agent would read out a file that the key cannot download
        for file in files:
            get_file(actor, file)
    if files:
        run.input["attachments"] = [str(file.pk) for file in files]
        run.untrusted = run.untrusted or "an attached file"
    run.config = Configuration.current(replace(agent, replays="recording" in run.input)).snapshot()
    try:
        with transaction.atomic():
            _store(actor, run, request, files)
    except (IntegrityError, Conflict):
        if repeated := fingerprint.earlier_run():
            return repeated
        if request.conversation is None:
            raise
        raise _busy() from None
    return run


def _unsaved_run(actor: Actor, agent: AgentSpec, request: RunRequest) -> Run:
    if not isinstance(request.message, str):
        raise Invalid("invalid_request", _("The message must be text."))
    if len(request.message) > conf.MAX_MESSAGE_CHARS:
        text = _("The message is too long: it can have %s characters at most.")
        raise Invalid("message_too_long", text % f"{conf.MAX_MESSAGE_CHARS:,}")
    message = jsontext.clean_text(request.message)
    if not message.strip() and not request.attachments and request.data is None:
        raise Invalid("empty_message", _("The message is empty."))
    if request.stateless and request.conversation is not None:
        raise Invalid("invalid_request", _("A stateless run cannot be part of a conversation."))
    try:
        jsontext.check_depth(request.data)
        given = jsontext.plain({"data": request.data, "history": request.history or None})
    except (ValueError, TypeError) as error:
        raise Invalid("invalid_data", str(error)) from None
    given["recording"] = request.recording
    if (language := translation.get_language()) != settings.LANGUAGE_CODE:
        given["language"] = language
    if source := request.untrusted or request.untrusted_history:
        given["untrusted"] = "message" if request.untrusted else "history"
    return Run(
        agent=agent.name,
        version=agent.version,
        user=actor.user,
        api_key=actor.key,
        via=request.via,
        purpose=Run.Purpose.TOOL if agent.direct_tool and request.purpose == "answer" else request.purpose,
        dry_run=request.dry_run,
        message=message,
        input={name: value for name, value in given.items() if value is not None},
        untrusted=source[:200],
    )


def _fingerprint(run: Run, request: RunRequest) -> Fingerprint:
    if not request.idempotency_key:
        return Fingerprint()
    sources = [request.conversation, request.replace, *request.attachments]
    references = [str(getattr(source, "pk", source)) for source in sources]
    marks = ["untrusted"] if request.untrusted == PASSED_ON else []  # other requests keep their digest
    return Fingerprint(
        users_key(run.user_id, request.idempotency_key),
        jsontext.digest([run.agent, run.message, request.stateless, request.data, references, *marks]),
    )


def _throttle(actor: Actor) -> None:
    now, limit = timezone.now(), conf.MAX_RUNS_PER_MINUTE
    recent: dict[str, Any] = {
        "user": actor.user.pk,
        "parent": None,
        "created_at__gt": now - timedelta(minutes=1),
    }
    for (oldest,) in sql.values(Run, ("created_at",), order="-created_at", at=int(limit) - 1, **recent):
        wait = max(1, 61 - int((now - oldest).total_seconds()))
        text = _(
            "You have started %(limit)d runs within a minute, which is the limit. Try again in %(wait)d s."
        )
        raise Throttled("too_many_runs", text % {"limit": limit, "wait": wait}, wait)


def _store(actor: Actor, run: Run, request: RunRequest, files: Sequence[Attachment]) -> None:
    question = None
    if not request.stateless:
        if request.conversation is None:
            title = provisional_title(run.message, (file.name for file in files))
            run.conversation = Conversation(user=actor.user, agent=run.agent, title=title)
            sql.insert(run.conversation)
            last = None
        else:
            last = _join(actor, run, request)
        question = question_of(run, last, files)
    run.config.store()
    sql.insert(run)
    if files:
        engine.hold_for_sending(files)
        run.attachments.add(*files)
    if question:
        sql.insert(question)


def _join(actor: Actor, run: Run, request: RunRequest) -> Message | None:
    """Make the run part of an existing conversation, and return the message that it follows."""
    conversation = get_conversation(actor, request.conversation)
    if sql.values(Run, ("id",), conversation=conversation.pk, status__in=ACTIVE):
        raise _busy()
    # Read again, because the run before may have ended only just now.
    conversation = sql.first(Conversation, pk=conversation.pk) or conversation
    if request.replace is not None:
        replaced = get_or_not_found(
            conversation.messages.filter(role="user", internal=False), request.replace
        )
        if replaced.untrusted:  # sending an outsider's text again, edited or not, does not make it the user's
            run.input["untrusted"] = "message"
        conversation.messages.filter(offset__gte=replaced.offset).delete()
    conversation.agent, conversation.updated_at = run.agent, timezone.now()
    sql.save(conversation, ["agent", "updated_at"])
    run.conversation, run.untrusted = conversation, conversation.untrusted or run.untrusted
    if conversation.loaded_groups:
        run.input["loaded_groups"] = conversation.loaded_groups
    return sql.first(Message, conversation=conversation.pk, order="-offset")


def _busy() -> Conflict:
    return Conflict(
        "conversation_busy", _("The agent is still working on the last message. Wait, or stop it.")
    )
