import hashlib
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any
from urllib.parse import quote

from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext_lazy as _

from agents.features.channels.contract import Button, File, Incoming, NotSent, Span, Vendor

TAGS = {"bold": "b", "italic": "i", "struck": "s"}
CODE_TAGS = {"block": "pre", "code": "code"}  # these take no other style
WANTED = ["message", "callback_query"]
ADVICE = {
    401: _("The token is wrong or has been revoked. Copy it again from BotFather."),
    404: _("The token is not whole. Copy it again from BotFather."),
    409: _("The bot has a webhook, or something else polls for it. Save the channel to take it over."),
}
# What Telegram says of a chat, which no person wrote.
NO_NEWS = {"pinned_message", "write_access_allowed", "message_auto_delete_timer_changed"}


class Telegram(Vendor):
    kind, label, usual_url = "telegram", "Telegram", "https://api.telegram.org"
    settings = {
        "token": _("The bot's token, from BotFather."),
        "polls": _("Fetch the messages, for a site that has no public https address, such as a laptop."),
        "secret": _("What Telegram sends back with each delivery. Leave it empty, and the token gives one."),
    }
    required = ("token",)
    max_chars_with_buttons, pause_seconds, typing_seconds = 4096, 1, 5

    @property
    def _secret(self) -> str:
        return self.secret or hashlib.sha256(f"steward webhook {self.token}".encode()).hexdigest()

    def is_genuine(self, headers: Mapping[str, str], body: bytes) -> bool:
        given = headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        return bool(self.secret or self.token) and constant_time_compare(given, self._secret)

    def read(self, data: Any) -> Iterator[Incoming]:
        press = data.get("callback_query", {})
        message = press.get("message") or data.get("message", {})
        person = press.get("from") or message.get("from")
        # In a group, everyone would read what one person's rights have fetched.
        if not person or message.get("chat", {}).get("type") != "private" or NO_NEWS & message.keys():
            return
        file = None if press else _file_in(message)
        yield Incoming(
            id=f"{data['update_id']} {person['id']} {message.get('date')}",  # the numbers can start again
            sender=str(person["id"]),
            order=data["update_id"],
            text="" if press else message.get("caption" if file else "text", ""),
            file=file,
            pressed=press.get("data") or "?" if press else "",
            name=" ".join(filter(None, [person.get("first_name"), person.get("last_name")])),
            handle=f"@{person['username']}" if "username" in person else str(person["id"]),
            language=person.get("language_code", ""),
            extra={"press": press.get("id"), "message": message.get("message_id")},
        )

    def poll(self, after: int | None, seconds: int) -> list[Incoming | int]:
        offset = {} if after is None else {"offset": after + 1}
        updates = self._call("getUpdates", seconds + 10, timeout=seconds, allowed_updates=WANTED, **offset)
        return [next(self.read(update), update["update_id"]) for update in updates]

    def format(self, spans: Sequence[Span]) -> str:
        return "".join(map(_html, spans))

    def send(self, address: str, text: str, buttons: Sequence[Button]) -> str:
        keys = [{"text": each.label, "callback_data": each.data} for each in buttons]
        options: dict[str, Any] = {"reply_markup": {"inline_keyboard": [keys]}} if keys else {}
        options["link_preview_options"] = {
            "is_disabled": True
        }  # it would fetch an address that a model wrote
        sent = self._call("sendMessage", chat_id=int(address), text=text, parse_mode="HTML", **options)
        return f"{address} {sent['message_id']}"

    def show_typing(self, message: Incoming) -> None:
        self._call("sendChatAction", 3, chat_id=int(message.sender), action="typing")

    def acknowledge(self, press: Incoming) -> None:
        self._call("answerCallbackQuery", 3, callback_query_id=press.extra["press"])
        self._call("editMessageReplyMarkup", 3, chat_id=int(press.sender), message_id=press.extra["message"])

    def download(self, file: File) -> bytes:
        path = quote(self._call("getFile", file_id=file.id)["file_path"])
        return bytes(self.request(f"{self.base_url}/file/bot{self.token}/{path}", timeout=25).content)

    def connect(self) -> None:
        if self.polls:
            self._call("deleteWebhook")
        else:
            self._call("setWebhook", url=self.address, secret_token=self._secret, allowed_updates=WANTED)

    def check(self) -> Iterator[tuple[bool, str]]:
        yield True, _("The token works, for the bot @%s.") % self._call("getMe")["username"]
        hook = self._call("getWebhookInfo")
        if hook["url"] != ("" if self.polls else self.address):
            text = _("Telegram does not deliver here. Save with a public https address, or let it poll.")
            yield False, str(ADVICE[409] if self.polls else text)
        elif hook.get("pending_update_count") and "last_error_message" in hook:
            yield False, _("Telegram cannot deliver to this site: %s") % hook["last_error_message"]
        else:
            yield (
                True,
                str(_("Workers fetch its messages.") if self.polls else _("Telegram delivers to this site.")),
            )

    def explain(self, failure: NotSent, body: Any) -> None:
        failure.args = (f"Telegram: {body['description']}. {ADVICE.get(body['error_code'], '')}".strip(),)
        failure.after = body.get("parameters", {}).get("retry_after", failure.after)

    def _call(self, method: str, seconds: float = 15, /, **parameters: Any) -> Any:
        return self.request(f"{self.base_url}/bot{self.token}/{method}", parameters, timeout=seconds).json()[
            "result"
        ]


def _file_in(message: dict[str, Any]) -> File | None:
    if "photo" in message:  # in several sizes, the largest last
        return File(message["photo"][-1]["file_id"], "photo.jpg")
    document = None if "animation" in message else message.get("document")
    return File(document["file_id"], document.get("file_name", "document")) if document else None


def _html(span: Span) -> str:
    text = escape(span.text, quote=False)
    if tag := next((tag for style, tag in CODE_TAGS.items() if style in span.styles and not span.link), ""):
        return f"<{tag}>{text}</{tag}>"
    for tag in (tag for style, tag in TAGS.items() if style in span.styles):
        text = f"<{tag}>{text}</{tag}>"
    return f'<a href="{escape(span.link)}">{text}</a>' if span.link else text
