import hmac
import mimetypes
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import quote, urlsplit

from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext_lazy as _

from agents.features.channels.contract import Button, File, Incoming, NotSent, Report, Span, Vendor
from agents.features.channels.whatsapp import formatting

TOO_LATE = 131047
TOO_FAST_FOR_ONE = 131056
PASSING = {2, 4, 80007, 130429, 131000, 131016, TOO_FAST_FOR_ONE}  # the error says that nothing was sent
ADVICE = {
    190: _("The access token is wrong or has expired. Make a permanent one for a system user."),
    100: _("If this is about the phone number id, copy it from API Setup. It is not the phone number."),
    TOO_LATE: _("The customer last wrote more than 24 hours ago."),
}
NO_NEWS = ("reaction", "system", "request_welcome")


class WhatsApp(Vendor):
    kind, label, usual_url = "whatsapp", "WhatsApp", "https://graph.facebook.com/v27.0"
    settings = {
        "account": _("The phone number id, from the API Setup page of your Meta app."),
        "token": _("The access token of a system user. A temporary one lasts a day."),
        "secret": _("The app secret, from the app's basic settings. Meta signs its deliveries with it."),
        "verify_token": _("Any text, which you give Meta with the address. Left empty, one is made."),
        "template": _(
            "An approved template without variables that asks the customer to write. It is sent when their "
            "last message is more than 24 hours old, and the real message follows their reply."
        ),
        "template_language": _("Such as en_US."),
    }
    required = ("account", "token", "secret")
    max_chars_with_buttons, typing_seconds, window = 1024, 25, timedelta(hours=24)

    def handshake(self, query: Mapping[str, str]) -> str | None:
        is_ours = self.verify_token and constant_time_compare(
            query.get("hub.verify_token", ""), self.verify_token
        )
        return query.get("hub.challenge") if is_ours and query.get("hub.mode") == "subscribe" else None

    def is_genuine(self, headers: Mapping[str, str], body: bytes) -> bool:
        signature = "sha256=" + hmac.digest(self.secret.encode(), body, "sha256").hex()
        return bool(self.secret) and constant_time_compare(headers.get("X-Hub-Signature-256", ""), signature)

    def read(self, data: Any) -> Iterator[Incoming | Report]:
        for value in (change["value"] for entry in data["entry"] for change in entry.get("changes", ())):
            # One app delivers for all its numbers.
            if value.get("metadata", {}).get("phone_number_id", self.account) != self.account:
                continue
            for message in value.get("messages", ()):
                has_sender = message.get("from") or message.get("from_user_id")
                if has_sender and message.get("type") not in NO_NEWS and "group_id" not in message:
                    yield _incoming(message, value.get("contacts", ()))
            for status in value.get("statuses", ()):
                if status["status"] == "failed":
                    error = (status.get("errors") or [{}])[0]
                    yield Report(
                        id=status["id"], error=_worded(error), is_too_late=error.get("code") == TOO_LATE
                    )
                elif status["status"] in ("delivered", "read"):
                    yield Report(id=status["id"])

    def format(self, spans: Sequence[Span]) -> str:
        return formatting.write(spans)

    def send(self, address: str, text: str, buttons: Sequence[Button]) -> str:
        if not buttons:
            # A preview would fetch an address that a model wrote.
            return self._send(address, "text", {"body": text, "preview_url": False})
        replies = [{"type": "reply", "reply": {"id": each.data, "title": each.label}} for each in buttons]
        return self._send(
            address, "interactive", {"type": "button", "body": {"text": text}, "action": {"buttons": replies}}
        )

    def send_template(self, address: str) -> str:
        language = {"code": self.template_language or "en_US"}
        return self._send(address, "template", {"name": self.template, "language": language})

    def show_typing(self, message: Incoming) -> None:
        sign = {"status": "read", "message_id": message.id, "typing_indicator": {"type": "text"}}
        self._call(f"{self.account}/messages", {"messaging_product": "whatsapp", **sign}, timeout=3)

    def download(self, file: File) -> bytes:
        """Its address lasts five minutes, so it is asked for now. The token goes only to Meta's own hosts."""
        url = self._call(quote(file.id, safe=""))["url"]
        place, own = urlsplit(url), urlsplit(self.base_url)
        if place[:2] != own[:2] and not (place.scheme == "https" and place.netloc.endswith(".fbsbx.com")):
            raise NotSent(_("The file is on a server that is not Meta's."))
        return bytes(self.request(url, headers=self._bearer, timeout=25).content)

    def check(self) -> Iterator[tuple[bool, str]]:
        number = self._call(f"{self.account}?fields=display_phone_number,verified_name")
        yield (
            True,
            _("The token works, for the number %s.") % number.get("display_phone_number", self.account),
        )
        if not re.fullmatch(r"[a-z0-9_]*", self.template):
            yield False, str(_("Give the template's name, such as we_have_news, and not its text."))

    def explain(self, failure: NotSent, body: Any) -> None:
        code = body["error"]["code"]
        failure.args, failure.is_too_late = (_worded(body["error"]),), code == TOO_LATE
        if code in PASSING:
            failure.retry, failure.may_have_gone = True, False
            failure.after = failure.after or (6 if code == TOO_FAST_FOR_ONE else None)

    @property
    def _bearer(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    def _call(self, path: str, json: Any = None, **options: Any) -> Any:
        return self.request(f"{self.base_url}/{path}", json, self._bearer, **options).json()

    def _send(self, address: str, kind: str, content: dict[str, Any]) -> str:
        to = {"to" if address.isdecimal() else "recipient": address}
        message = {"messaging_product": "whatsapp", **to, "type": kind, kind: content}
        return str(self._call(f"{self.account}/messages", message)["messages"][0]["id"])


def _incoming(message: dict[str, Any], contacts: Sequence[dict[str, Any]]) -> Incoming:
    """Someone with a user name may keep their number to themselves, and only their id stays the same."""
    phone, user_id = message.get("from", ""), message.get("from_user_id", "")
    own = (each for each in contacts if each.get("wa_id", each.get("user_id")) in (phone, user_id))
    profile, content = next(own, {}).get("profile", {}), message.get(message.get("type", ""))
    content, file = content if isinstance(content, dict) else {}, None
    if message.get("type") in ("image", "document") and "id" in content:
        extension = mimetypes.guess_extension(content.get("mime_type", "").partition(";")[0]) or ""
        file = File(content["id"], content.get("filename") or message["type"] + extension)
    said = {"text": "body", "button": "text"}.get(message.get("type", ""), "caption" if file else "")
    return Incoming(
        id=message["id"],
        sender=user_id or phone,
        order=int(message.get("timestamp", 0)),
        text=content.get(said, ""),
        file=file,
        pressed=content.get("button_reply", {}).get("id", ""),
        address=phone or user_id,
        name=profile.get("name", ""),
        handle=f"+{phone}" if phone else profile.get("username", user_id),
    )


def _worded(error: dict[str, Any]) -> str:
    code = error.get("code", 0)
    said = str(error.get("message") or error.get("title", "")).rstrip(".")
    return f"WhatsApp {code}: {said}. {ADVICE.get(code, '')}".strip()
