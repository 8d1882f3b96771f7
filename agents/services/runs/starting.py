"""Starting a run."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any
from zoneinfo import available_timezones

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from agents import engine, logs, providers
from agents.conf import conf
from agents.definitions.configuration import Configuration
from agents.definitions.spec import AgentSpec
from agents.engine import dispatch
from agents.errors import Conflict, Forbidden, Invalid, NotFound, Throttled
from agents.models import Attachment, Run
from agents.services.access import Actor, usable_agent, visitors
from agents.services.conversations.files import get_file
from agents.services.conversations.own import get_conversation
from agents.services.conversations.pages import read_page
from agents.services.runs import backlog, joining
from agents.services.runs.idempotency import Fingerprint, users_key
from tools.plumbing import jsontext, sql

PASSED_ON = "a message that was passed on"  # the source of a message that its sender marks as untrusted


_zones = functools.cache(available_timezones)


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
    may_queue: bool = False  # wait for its turn in a busy conversation, instead of being refused
    page: str = ""  # as signed by `sign_page`
    timezone: str = ""  # the asker's. One that is not known here counts as the site's.
    dry_run: bool = False
    recording: engine.Recording | None = None  # answers every call, so that no tool runs
    idempotency_key: str = ""
    throttled: bool = True
    via: str = "code"
    purpose: str = Run.Purpose.ANSWER
    job: str = ""  # such as "trigger 12". Its budget, from `job_budgets`, holds the run and its children.


def start_run(actor: Actor, request: RunRequest) -> Run:
    """Store a run and tell a worker."""
    run = create_run(actor, request)
    if run.status == "queued" and not run.standing:
        dispatch(run.pk)
    return run


@engine.no_stray_uploads()
def create_run(actor: Actor, request: RunRequest, fingerprint: Fingerprint | None = None) -> Run:
    actor.require_scope("run")
    if not actor.principal.is_active:
        raise Forbidden("user_inactive", _("Only an active, signed-in user can use an agent."))
    agent, refusal = _addressee(actor, request)
    run = _unsaved_run(actor, agent, request)
    fingerprint = fingerprint or _fingerprint(actor, run, request)
    vars(run).update(vars(fingerprint))
    if repeated := fingerprint.earlier_run():
        return repeated
    if is_throttled := request.throttled and actor.principal.is_person:
        _throttle(actor)
        backlog.require_room(run)
        visitors.check_uploads(actor, request.attachments)
    files = engine.gather_files(actor.user, request.attachments, patient=not is_throttled)
    if actor.reachable_rows():  # or the agent would read out a file that the key cannot download
        for file in files:
            get_file(actor, file)
    if files:
        run.input["attachments"] = [str(file.pk) for file in files]
        run.untrusted = run.untrusted or "an attached file"
    agent = replace(
        agent, replays="recording" in run.input, for_visitor=bool(run.visitor_id), for_job=bool(run.job)
    )
    run.config = Configuration.current(agent).snapshot()
    engine.observers.run_created.send_robust(Run, run=run)
    try:
        with transaction.atomic():
            _store(actor, run, request, files)
            if refusal and not run.finished:  # staff have given the conversation back meanwhile
                raise refusal
    except (IntegrityError, Conflict) as error:
        if repeated := fingerprint.earlier_run():
            return repeated
        if request.conversation is None or isinstance(error, Conflict):
            raise
        raise joining.busy() from None
    return run


def _addressee(actor: Actor, request: RunRequest) -> tuple[AgentSpec, NotFound | None]:
    """Staff who hold a conversation can be written to even if its agent is gone. Then this says why it is."""
    try:
        return usable_agent(actor, request.agent), None
    except NotFound as refusal:
        if (
            request.may_queue
            and request.conversation
            and (conversation := get_conversation(actor, request.conversation)).held
        ):
            return AgentSpec(name=conversation.agent), refusal
        raise


def _unsaved_run(actor: Actor, agent: AgentSpec, request: RunRequest) -> Run:
    if not isinstance(request.message, str):
        raise Invalid("invalid_request", _("The message must be text."))
    most = min(
        conf.MAX_MESSAGE_CHARS, conf.MAX_VISITOR_MESSAGE_CHARS if actor.principal.visitor else math.inf
    )
    if len(request.message) > most:
        text = _("The message is too long: it can have %s characters at most.")
        raise Invalid("message_too_long", text % f"{most:,}")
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
    if actor.principal.visitor and len(message) + len(jsontext.dumps(given["data"] or "")) > most + 2:
        raise Invalid(
            "invalid_data", _("The message is too long: it can have %s characters at most.") % f"{most:,}"
        )
    given["recording"] = request.recording
    given["started_by"] = logs.current_run()  # by which a trigger can tell that it caused this itself
    given["page"] = read_page(agent.name, request.page) if request.page else None
    given["timezone"] = request.timezone if request.timezone and request.timezone in _zones() else None
    given["talks"] = request.may_queue or request.via == "chat" or None  # its asker may come back for news
    if (language := translation.get_language()) != settings.LANGUAGE_CODE:
        given["language"] = language
    if source := request.untrusted or request.untrusted_history:
        given["untrusted"] = "message" if request.untrusted else "history"
    return Run(
        agent=agent.name,
        version=agent.version,
        **actor.principal.columns,
        api_key=actor.key,
        via=request.via,
        job=request.job,
        purpose=Run.Purpose.TOOL if agent.direct_tool and request.purpose == "answer" else request.purpose,
        dry_run=request.dry_run,
        message=message,
        input={name: value for name, value in given.items() if value is not None},
        untrusted=source[:200],
    )


def _fingerprint(actor: Actor, run: Run, request: RunRequest) -> Fingerprint:
    if not request.idempotency_key:
        return Fingerprint()
    sources = [request.conversation, request.replace, *request.attachments]
    references = [str(getattr(source, "pk", source)) for source in sources]
    marks = ["untrusted"] if request.untrusted == PASSED_ON else []  # other requests keep their digest
    return Fingerprint(
        users_key(actor.principal.identity, request.idempotency_key),
        jsontext.digest([run.agent, run.message, request.stateless, request.data, references, *marks]),
    )


def _throttle(actor: Actor) -> None:
    if actor.principal.visitor:
        visitors.count_message(actor)
        return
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
    if request.conversation is not None:
        options: dict[str, Any] = {"replace": request.replace, "may_queue": request.may_queue}
        question = joining.join(actor, run, files, request.conversation, **options)
    elif not request.stateless:
        question = joining.begin(actor, run, files)
    run.config.store()
    sql.insert(run)
    if files:
        engine.hold_for_sending(files)
        run.attachments.add(*files)
    if question:
        sql.insert(question)
    if run.standing == Run.Standing.NEXT:
        engine.floor.advance(run.conversation_id)
        run.refresh_from_db()
