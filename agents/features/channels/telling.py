"""What a sender hears of their conversation: answers, confirmations, outcomes, and staff."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from agents import engine, hooks, languages, masking, signals
from agents.chat.wording import wording
from agents.features.channels import linking, outbox, spans
from agents.features.channels.contract import Button, Span
from agents.features.channels.models import ChannelMessage, Sender
from agents.models import Approval, Message, Run
from agents.principals import Principal
from agents.reports.figures import exact, in_words, outcome_in_words
from agents.services.access import Actor
from agents.services.runs.citations import Said, citations_in
from agents.services.runs.describing import describe_notices, notice_line

VIA = "channel"
About = ChannelMessage.About


def _sender_in(conversation_id: Any) -> Sender | None:
    found = Sender.objects.filter(threads__conversation=conversation_id).select_related("channel")
    return found.first() if conversation_id else None


def _is_theirs(run: Run, **arguments: Any) -> bool:
    return run.via == VIA and run.root_id is None


@hooks.during(signals.run_finished, when=_is_theirs, order=-1)  # before a failure is handed over
def tell_ending(run: Run) -> None:
    if (sender := _sender_in(run.conversation_id)) is None:
        return
    about: dict[str, Any] = {"run": run, "conversation_id": run.conversation_id}
    with languages.chosen(sender.language):
        decided = run.all_approvals.filter(outdated=False).exclude(status="cancelled").select_related("step")
        outcomes = [
            f"{each.label}: {outcome_in_words(each.outcome) or wording()['approvals'][each.status]}"
            for each in decided.order_by("created_at")
        ]
        notices = [
            notice_line(each)
            for each in describe_notices(run, sender.channel.on_site)
            if each["code"] not in ("handed_over", "login_required")
        ]
        outbox.put(sender, "\n".join(filter(None, [*outcomes, *notices, run.error_message])), **about)
        is_held = Sender.objects.filter(
            threads__conversation=run.conversation_id, threads__conversation__held__gt=""
        )
        if run.status == "succeeded" and not is_held.exists():
            outbox.put(
                sender,
                [*spans.from_markdown(run.answer_or_data), *_sources(run, sender)],
                About.ANSWER,
                **about,
            )
        if not sender.user_id and any(each["code"] == "login_required" for each in run.notices or ()):
            outbox.put(sender, linking.invitation(sender), **about)


def _sources(run: Run, sender: Sender) -> Iterator[Span]:
    [citations] = citations_in(Actor(Principal.behind(run)), [Said.by_run(run)])
    for place, each in enumerate(citations):
        title = ", ".join(filter(None, [each["title"], each["page"] and _("page %s") % each["page"]]))
        url = sender.channel.on_site(each["url"]) if (each["url"] or "").startswith("/") else each["url"]
        yield Span(("\n" if place else "\n\n") + f"[{each['number']}] ")
        yield spans.link(title, url) if url else Span(title)


@hooks.during(signals.approval_requested, when=_is_theirs)
def tell_wait(run: Run, approval: Approval) -> None:
    if (sender := _sender_in(run.conversation_id)) is None:
        return
    about: dict[str, Any] = {"run": run, "conversation_id": run.conversation_id}
    with languages.chosen(sender.language):
        if approval.approver == "staff":
            text = f"{approval.label}: {wording()['approvals']['pending']}"
            outbox.put(sender, text, once=f"step {approval.step_id}", **about)
            return
        vendor, card = sender.channel.vendor_class(), list(_card(approval))
        # Nobody confirms what they cannot see whole, and a secret does not pass through the vendor.
        is_secret = (
            set(masking.sensitive_in([approval.step]).get(approval.tool, ())) & approval.arguments.keys()
        )
        if not is_secret and spans.length(vendor.format(card)) <= vendor.max_chars_with_buttons:
            buttons = [
                Button(_("Approve")[:20], f"yes {approval.pk}"),
                Button(_("Reject")[:20], f"no {approval.pk}"),
            ]
            outbox.put(sender, card, About.CARD, buttons=buttons, once=str(approval.pk), **about)
            return
        page = sender.channel.url("approval", approval.pk)
        text = _("“%s” needs your confirmation. See it and decide on our site.") % approval.label
        where = [spans.link(page, page)] if sender.user_id else linking.invitation(sender)
        outbox.put(sender, [Span(f"{text}\n"), *where], About.CARD, **about)


def _card(approval: Approval) -> Iterator[Span]:
    def line(value: Any) -> str:  # so that a value cannot pass for another line of the card
        return exact(value).replace("\n", "\n    ")

    yield Span(approval.label, spans.BOLD)
    lines = [f"{in_words(name)}: {line(value)}" for name, value in approval.arguments.items()]
    lines += [
        f"{in_words(each['field'])}: {line(each['before'])} → {line(each['after'])}"
        for each in approval.changes
    ]
    changed = (
        _("The details have changed since this was first asked.")
        if approval.earlier_changes is not None
        else ""
    )
    yield Span("".join(f"\n{each}" for each in lines) + "\n\n" + f"{changed} {approval.why}".strip())


@hooks.during(engine.conversations.appended, when=lambda message: message.kind in ("staff", "event"))
def tell_of_staff(message: Message) -> None:
    if (sender := _sender_in(message.conversation_id)) is None:
        return
    display = message.display
    about: dict[str, Any] = {"conversation_id": message.conversation_id}
    with languages.chosen(sender.language):
        if message.kind == Message.Kind.STAFF:
            outbox.put(
                sender,
                [Span(display["author"], spans.BOLD), Span(f"\n{message.content}")],
                About.STAFF,
                **about,
            )
        else:
            text = wording()["events"][display["event"]].replace("%s", display["name"])
            if display["event"] == "overdue":  # the chat page has a button for the way back to the agent
                text += "\n\n/new – " + _("start a new conversation")
            outbox.put(sender, text, **about)
