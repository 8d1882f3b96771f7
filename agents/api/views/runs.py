import hashlib
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.core.files import File
from django.utils.translation import gettext as _
from pydantic import Field, WithJsonSchema

from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.api.parsing import Body, Id
from agents.api.views.approvals import Approval
from agents.api.views.citations import Citation
from agents.errors import Invalid
from agents.services.access import visible_runs
from agents.services.runs import control
from agents.services.runs.describing import describe_run, describe_runs
from agents.services.runs.starting import PASSED_ON, RunRequest, start_run

Status = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]
IDEMPOTENT = {"Idempotency-Key": "Any text. Repeating the request with it gives the same result again."}


class Problem(Reply):
    code: str
    """Stable, for programs."""
    message: str
    """For people."""


class Notice(Problem):
    url: str = ""
    """With `account_required`: the path of the page on which the person connects their account."""


class Usage(Reply):
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: str | None
    """US dollars as a decimal string; null if a price is unknown."""
    estimated: bool


class Feedback(Body):
    rating: Literal["up", "down", ""]
    """Empty takes a rating back."""
    comment: str = Field("", max_length=10_000)


class Run(Reply):
    id: Id
    agent: str
    conversation: Id | None
    status: Status
    standing: Literal["next", "aside", "joined"] | None
    """`next` while its message waits for its turn. `aside`, and later `joined`, if the conversation went on
    while it waited for an approval."""
    answer: str
    data: Any
    """Structured output, or null."""
    error: Problem | None
    delay: Problem | None
    """Why it is waiting for its model provider or for a time, while it does."""
    citations: list[Citation]
    """The passages that the answer cites, as far as you may read them."""
    notices: list[Notice]
    """What had to be left out of the model's requests, and what the person asking should know."""
    usage: Usage
    approvals: list[Approval]
    """The pending ones."""
    parent: Id | None
    version: int | None
    """Of the agent's configuration; null for an agent in code."""
    feedback: Feedback | None
    created_at: datetime
    finished_at: datetime | None


class Whereabouts(Body):
    page: str = Field("", max_length=4000)
    """What the page is about, from `agents.sign_page`."""
    timezone: str = Field("", max_length=100)
    """Of the person asking, such as Asia/Jakarta."""


def request_from(view: ApiView, body: Whereabouts, **fields: Any) -> RunRequest:
    headers = view.http_request.headers
    from_chat = view.actor.key is None and headers.get("X-Steward-Chat") == "1"
    return RunRequest(
        page=body.page,
        timezone=body.timezone,
        idempotency_key=headers.get("Idempotency-Key", ""),
        via="chat" if from_chat else "api",
        **fields,
    )


class NewRun(Whereabouts):
    model_config = {
        "json_schema_extra": {"examples": [{"agent": "assistant", "message": "What is 6 * 7?", "wait": 30}]}
    }

    agent: str
    message: str = ""
    """May be empty if there are attachments or data."""
    conversation: Id | None = None
    """The conversation to continue. Without it, a new one is begun."""
    stateless: bool = False
    """Neither read nor keep a conversation."""
    attachments: list[Id] = []
    """Ids of your uploads."""
    data: Any = None
    """Any JSON, for the agent."""
    untrusted: bool = False
    """An outsider wrote the message or the data, so changes and outbound reads need confirmation."""
    replace: int | None = None
    """The id of one of your messages in the conversation. It and all after it are dropped first."""
    wait: float = Field(0, ge=0, le=60)
    """Seconds to hold the reply, until the run ends or needs a person."""


class NewRunWithFiles(NewRun):
    attachments: list[Annotated[Any, WithJsonSchema({"type": "string", "format": "binary"})]] = []
    """Files, or ids of your uploads."""
    data: Annotated[Any, WithJsonSchema({"type": "string", "contentMediaType": "application/json"})] = None
    """Any JSON, as text."""


class SentFile(File):
    """Known by its content too, so that an idempotency key tells two files of one name apart."""

    def __str__(self) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        self.seek(0)
        return f"{self.name} {digest.hexdigest()}"


class RunQuery(PageQuery):
    agent: str = ""
    status: Status | None = None
    conversation: UUID | None = None


class Runs(ApiView):
    for_visitors = True

    @operation("list_runs", page_shape(Run))
    def get(self, query: RunQuery) -> Any:
        """List runs, newest first.

        They are your own, or everyone's with log rights. Child runs are left out.
        """
        filters = query.model_dump(include={"agent", "status", "conversation"}, exclude_defaults=True)
        rows = visible_runs(self.actor).filter(parent=None, **filters).defer("message", "input")
        pager = Pager(self.http_request, query)
        return pager.reply(describe_runs(self.actor, pager.rows(rows, "-created_at")))

    @operation(
        "start_run",
        Run,
        status=201,
        errors=[404, 409, 507],
        headers=IDEMPOTENT,
        form=NewRunWithFiles,
    )
    def post(self, body: NewRun) -> Any:
        """Send a message to an agent."""
        if body.replace is not None and body.conversation is None:
            raise Invalid("invalid_request", _("replace: Name the conversation too."))
        request = request_from(
            self,
            body,
            agent=body.agent,
            message=body.message,
            conversation=body.conversation,
            stateless=body.stateless,
            attachments=[SentFile(sent) if isinstance(sent, File) else sent for sent in body.attachments],
            data=body.data,
            untrusted=PASSED_ON if body.untrusted else "",
            replace=body.replace,
        )
        return describe_run(self.actor, control.wait_for(start_run(self.actor, request), body.wait))


class OneRun(ApiView):
    for_visitors = True

    @operation("get_run", Run)
    def get(self, id: str) -> Any:
        """Read a run."""
        return describe_run(self.actor, control.get_run(self.actor, id))


class Cancel(ApiView):
    for_visitors = True

    @operation("cancel_run", Run)
    def post(self, id: str) -> Any:
        """Stop a run. A finished one stays as it is."""
        return describe_run(self.actor, control.cancel_run(self.actor, id))


class Rate(ApiView):
    for_visitors = True

    @operation("rate_run", Run)
    def post(self, id: str, body: Feedback) -> Any:
        """Rate the answer to your own message."""
        return describe_run(self.actor, control.give_feedback(self.actor, id, body.rating, body.comment))
