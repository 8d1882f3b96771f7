"""What a sender can do by typing a word, since a messenger has none of the chat page's buttons."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from agents.features import handover
from agents.features.channels import linking, outbox
from agents.features.channels.models import Sender
from agents.models import Conversation
from agents.services.access import Actor, usable_agent
from agents.services.conversations.own import create_conversation, own_conversations

Command = Callable[[Sender, Actor], None]


def named_in(text: str) -> Command | None:
    """Telegram adds a word to /start when it comes from a link."""
    word, *rest = text.lower().split(maxsplit=1) or [""]
    return COMMANDS.get(word) if not rest or word == "/start" else None


def current_conversation(sender: Sender, actor: Actor) -> Conversation | None:
    own = own_conversations(actor).filter(channel_thread__sender=sender, channel_thread__is_over=False)
    return own.order_by("-created_at").first()


def _start(sender: Sender, actor: Actor) -> None:
    agent = usable_agent(actor, sender.channel.agent)
    lines = [
        "/unlink – " + _("stop using your account here")
        if actor.user.pk
        else "/link – " + _("use your account here"),
        "/new – " + _("start a new conversation"),
        *(["/person – " + _("talk to a person")] if agent.has_staff else []),
    ]
    outbox.put(sender, "\n".join([agent.bubble_greeting or agent.description or agent.label, "", *lines]))


def link(sender: Sender, actor: Actor) -> None:
    if actor.principal.visitor:
        outbox.put(sender, linking.invitation(sender))
    else:
        outbox.put(
            sender,
            _("This chat is now linked to the account %s. Send /unlink to end that.")
            % actor.user.get_username(),
        )


def _unlink(sender: Sender, actor: Actor) -> None:
    linking.unlink(sender)
    outbox.put(sender, _("This chat is not linked to any account now."))


def _new(sender: Sender, actor: Actor) -> None:
    if (current := current_conversation(sender, actor)) and current.held:
        handover.stop_waiting(actor, current)
    sender.threads.update(is_over=True)
    outbox.put(sender, _("Your next message starts a new conversation."))


def _person(sender: Sender, actor: Actor) -> None:
    if (current := current_conversation(sender, actor)) is None:
        current = sender.threads.create(
            conversation=create_conversation(actor, sender.channel.agent)
        ).conversation
    if current.held:
        outbox.put(sender, _("Waiting for a person. You can go on writing."))
    handover.ask_for_person(actor, current)


COMMANDS: dict[str, Command] = {
    "/start": _start,
    "/help": _start,
    "/link": link,
    "/unlink": _unlink,
    "/new": _new,
    "/person": _person,
}
