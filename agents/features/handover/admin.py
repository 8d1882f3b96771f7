"""The inbox of hand-overs, and the page on which staff answer one. A script keeps both up to date."""

import uuid
from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import feature
from agents.admin.log.paging import page_of
from agents.admin.pages import OwnPagesAdmin, showing_refusals
from agents.api.views.uploads import download
from agents.errors import NotFound, StewardError
from agents.features.handover import staff
from agents.features.handover.models import Handover
from agents.links import link
from agents.models import Approval, Message, Step
from agents.services.access import HANDLE, Actor
from agents.services.conversations.messages import describe_messages

MOST_OPEN = 200
MOST_MESSAGES = 300
TROUBLE_SHOWN_FOR = timedelta(days=3)


@admin.register(Handover)
class HandoverAdmin(OwnPagesAdmin):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(HANDLE)

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.inbox_view, "steward_handover_changelist"),
            self.route("step-in/<conversation_id>/", self.step_in_view, "steward_handover_step_in"),
            self.route("<handover_id>/change/", self.answer_view, "steward_handover_change"),
            self.route("<handover_id>/files/<file_id>/", self.file_view, "steward_handover_file"),
        ]

    def inbox_view(self, request: HttpRequest) -> HttpResponse:
        closed = request.GET.get("tab") == "closed"
        rows = staff.visible(Actor(request.user)).filter(closed_at__isnull=not closed)
        if closed:
            page = page_of(request, rows, "created_at")
            return self.page(
                request, "handover/inbox", title=_("Hand-overs"), closed=True, rows=page.rows, page=page
            )
        said = Message.objects.filter(conversation=OuterRef("conversation"), internal=False).order_by(
            "-offset"
        )
        found = rows.annotate(last_kind=Subquery(said.values("kind")[:1])).order_by("created_at")[:MOST_OPEN]
        # Those that nobody has come first, then one's own.
        ordered = sorted(
            found, key=lambda row: (row.claimed_by_id is not None, row.claimed_by_id != request.user.pk)
        )
        waiting = sum(row.claimed_by_id is None for row in ordered)
        context = {"rows": ordered, "waiting": waiting, "troubles": _troubles(Actor(request.user))}
        return self.page(request, "handover/inbox", title=_("Hand-overs"), **context)

    def step_in_view(self, request: HttpRequest, conversation_id: str) -> HttpResponse:
        if request.method == "POST":
            with showing_refusals(request):
                handover = staff.step_in(Actor(request.user), conversation_id)
                return redirect(link(request, "admin:steward_handover_change", handover.pk))
            return redirect(link(request, "admin:steward_handover_changelist"))
        return self.page(request, "handover/step_in", title=_("Take over this conversation?"))

    def answer_view(self, request: HttpRequest, handover_id: str) -> HttpResponse:
        actor, draft = Actor(request.user), request.POST.get("message", "")
        if staff.is_deleted(actor, handover_id):
            return self.page(request, "handover/deleted", title=_("Hand-over"))
        if request.method == "POST":
            try:
                elsewhere = _act(request, actor, handover_id, draft)
                if not (draft and request.POST.get("action") in ("claim", "release")):  # which do not send it
                    return redirect(elsewhere or request.path)
            except NotFound:
                raise
            except StewardError as error:  # the page keeps what was typed
                messages.error(request, error.message)
        handover = staff.get(actor, handover_id)
        conversation = staff.conversation_of(handover)
        pending = Approval.objects.filter(run__conversation=conversation, status="pending")
        return self.page(
            request,
            "handover/answer",
            title=conversation.title or _("Hand-over"),
            handover=handover,
            conversation=conversation,
            claimer=handover.claimed_by and staff.name_of(handover.claimed_by),
            is_own=handover.claimed_by_id == request.user.pk,
            lines=_lines(actor, handover),
            pending=[] if handover.closed_at else pending.order_by("created_at"),
            draft=draft,
            key=uuid.uuid4().hex,
        )

    def file_view(self, request: HttpRequest, handover_id: str, file_id: str) -> HttpResponse:
        return download(staff.get_file(Actor(request.user), handover_id, file_id))


def _troubles(actor: Actor) -> list[tuple[Handover, str]]:
    """The latest of each. A reply can turn out to have failed after its conversation was given back."""
    since = timezone.now() - TROUBLE_SHOWN_FOR
    recent = staff.visible(actor).filter(Q(closed_at=None) | Q(closed_at__gt=since)).order_by("-created_at")
    latest = {row.conversation_id: row for row in reversed(recent[: 5 * MOST_OPEN])}
    found = (each for each in feature.remarks(list(latest)) if each.is_trouble and each.at > since)
    return list({each.conversation_id: (latest[each.conversation_id], each.text) for each in found}.values())


def _act(request: HttpRequest, actor: Actor, handover_id: str, text: str) -> str:
    """Returns the address to go to, if it is another."""
    action, key = request.POST.get("action"), request.POST.get("key", "")
    if action == "note":
        staff.add_note(actor, handover_id, text, key)
    elif action == "reply" or (action == "close" and text.strip()):
        staff.reply(actor, handover_id, text, key)
    if action == "claim":
        staff.claim(actor, handover_id)
    elif action == "release":
        staff.release(actor, handover_id)
    elif action == "close":
        staff.close(actor, handover_id)
        messages.success(request, _("The agent has the conversation again."))
        return link(request, "admin:steward_handover_changelist")
    return ""


def _lines(actor: Actor, handover: Handover) -> list[dict[str, Any]]:
    """The latest messages, the calls and the notes, in the order of their times."""
    rows = list(staff.transcript(handover).order_by("-offset")[:MOST_MESSAGES])[::-1]
    statuses = dict(Step.Status.choices) | {"declined": _("Not run")}
    events = {
        "handed_over": _("Handed over"),
        "claimed": _("%(name)s joined"),
        "released": _("%(name)s left"),
        "overdue": _("The customer was told that nobody is available"),
        "closed": _("Given back to the agent"),
    }
    lines: list[dict[str, Any]] = []
    for row, described in zip(rows, describe_messages(actor, rows), strict=True):
        calls = row.display.get("calls", [row.display] if "label" in row.display else [])
        if row.kind == Message.Kind.EVENT:
            lines.append(
                {"kind": "event", "text": events[row.display["event"]] % row.display, "at": row.created_at}
            )
        elif calls:
            lines += [
                {
                    "kind": "call",
                    "text": f"{call['label']}: {statuses[call['status']]}",
                    "at": row.created_at,
                    "run": row.run_id,
                }
                for call in calls
            ]
        elif row.role != "tool" and not row.internal and (row.content or described["attachments"]):
            lines.append(
                described | {"kind": row.kind or row.role, "text": row.content, "at": row.created_at}
            )
    for note in staff.conversation_of(handover).staff_notes.all():
        lines.append({"kind": "note", "author": note.author, "text": note.text, "at": note.created_at})
    for remark in feature.remarks([handover.conversation_id]):
        lines.append(
            {"kind": "trouble" if remark.is_trouble else "event", "text": remark.text, "at": remark.at}
        )
    return sorted(lines, key=lambda line: line["at"])
