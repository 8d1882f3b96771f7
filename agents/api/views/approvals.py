from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.api.parsing import Body, Id
from agents.services.runs import approvals
from agents.services.runs.describing import describe_approval

Status = Literal["pending", "approved", "rejected", "expired", "cancelled"]


class Change(Reply):
    field: str
    before: Any
    after: Any


class Approval(Reply):
    id: Id
    run: Id
    call: int
    """The `id` of the `tool_call` event that waits for it."""
    tool: str
    label: str
    arguments: Any
    """Exact for whoever can decide. For others, and afterwards, sensitive values are masked."""
    changes: list[Change]
    earlier_changes: list[Change] | None
    """What an earlier approval of this call said, if the call would now do something else."""
    message: str | None
    """The start of the message that led to it, for whoever can decide."""
    approver: Literal["user", "staff"]
    why: str
    status: Status
    outcome: Literal["running", "succeeded", "failed", "unknown", "cancelled", "changed"] | None
    """What became of an approved action. `changed` means that this approval no longer counts."""
    outcome_error: str | None
    """Why it failed, for staff."""
    can_decide: bool
    reason: str
    decided_by: str | None
    decided_at: datetime | None
    created_at: datetime
    expires_at: datetime


class ApprovalQuery(PageQuery):
    status: Literal[Status, "all"] = "pending"


class Decision(Body):
    reason: str = Field("", max_length=approvals.MAX_REASON_CHARS)
    """Kept on record. The model receives the reason for a rejection."""


class Approvals(ApiView):
    for_visitors = True

    @operation("list_approvals", page_shape(Approval))
    def get(self, query: ApprovalQuery) -> Any:
        """List your own approvals and those that you could decide, newest first."""
        rows = approvals.fresh_approvals(self.actor)
        if query.status != "all":
            rows = rows.filter(status=query.status)
        pager = Pager(self.http_request, query)
        return pager.reply(describe_approval(self.actor, row) for row in pager.rows(rows, "-created_at"))


class OneApproval(ApiView):
    for_visitors = True

    @operation("get_approval", Approval)
    def get(self, id: str) -> Any:
        """Read an approval."""
        return describe_approval(self.actor, approvals.fresh_approval(self.actor, id))


class Approve(ApiView):
    for_visitors = True

    @operation("approve", Approval, errors=[409])
    def post(self, id: str, body: Decision) -> Any:
        """Approve a call. It runs once, with exactly these arguments, and only if its changes still hold."""
        decided = approvals.decide(self.actor, id, approve=True, reason=body.reason)
        return describe_approval(self.actor, decided)


class Reject(ApiView):
    for_visitors = True

    @operation("reject", Approval, errors=[409])
    def post(self, id: str, body: Decision) -> Any:
        """Reject a call. The run goes on without it."""
        decided = approvals.decide(self.actor, id, approve=False, reason=body.reason)
        return describe_approval(self.actor, decided)
