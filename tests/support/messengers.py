"""WhatsApp's and Telegram's servers on loopback. They refuse what the vendors say they refuse.

Each also plays its customers: `write`, `press` and `attach` give a delivery as a body and its headers.
"""

import hmac
import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from xml.etree import ElementTree

from tests.support.remote_fixtures import WebServer


@dataclass
class Sent:
    id: str
    to: str
    text: str  # as the customer reads it, but for WhatsApp's marks
    buttons: dict = field(default_factory=dict)  # data by label
    template: str = ""


class Refusal(Exception):
    """Its arguments are the status and the body."""


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Messenger(WebServer):
    def __init__(self):
        super().__init__()
        self.sent, self.refusals, self.typing, self.files = [], [], [], {}
        self.troubles = []  # for the next messages: a `Refusal`, or a function to call once it is taken
        self.numbers = itertools.count(100)
        self.behave = self._serve

    def texts(self, to="1555"):
        return [each.text for each in self.sent if each.to == to]

    def _serve(self, handler):
        request = next(each for each in reversed(self.received) if each.headers is handler.headers)
        try:
            handler.send(self.answer_to(request))
        except Refusal as refusal:
            handler.send(refusal.args[1], refusal.args[0])

    def require(self, condition, why, *arguments):
        if not condition:
            self.refusals.append(why)
            raise self.refusal(why, *arguments)

    def take(self, message):
        trouble = self.troubles.pop(0) if self.troubles else None
        if isinstance(trouble, Refusal):
            raise trouble
        self.sent.append(message)
        if trouble:
            trouble()


class WhatsAppServer(Messenger):
    kind, token, secret, account = "whatsapp", "EAAtoken", "app-secret", "1001"
    is_late = False  # the 24 hours are over, and it says so at once

    @property
    def settings(self):
        names = {"kind": self.kind, "account": self.account, "token": self.token, "secret": self.secret}
        return names | {"verify_token": "let-me-in", "base_url": f"{self.url}/v27.0"}

    def refusal(self, why, code=100, status=400):
        return Refusal(status, {"error": {"message": why, "type": "OAuthException", "code": code}})

    def too_fast(self):
        return self.refusal("Rate limit hit", 130429, 429)

    def answer_to(self, request):
        self.require(request.headers["Authorization"] == f"Bearer {self.token}", "Invalid token", 190, 401)
        name, _, rest = request.target.removeprefix("/v27.0/").partition("?")[0].partition("/")
        if name in self.files:
            return self.files[name] if rest else {"url": f"{self.url}/v27.0/{name}/content"}
        self.require(name == self.account, f"Object with ID '{name}' does not exist")
        if request.method == "GET":
            return {"display_phone_number": "+1 555 0100", "id": name}
        body = request.json()
        self.require(rest == "messages" and body["messaging_product"] == "whatsapp", "Unknown path")
        if "typing_indicator" in body:
            self.require(body["status"] == "read" and body["message_id"].startswith("wamid."), "Bad id")
            self.typing.append(body["message_id"])
            return {"success": True}
        self.require(
            body.get("to", "0").isdecimal() and ("to" in body) != ("recipient" in body), "Bad recipient"
        )
        message, content = (
            Sent(f"wamid.{next(self.numbers)}", body.get("to") or body["recipient"], ""),
            body[body["type"]],
        )
        if body["type"] == "template":
            self.require(content["language"]["code"], "No language")
            message.template = content["name"]
        elif self.is_late:
            raise self.refusal("Re-engagement message", 131047)
        elif body["type"] == "text":
            message.text = content["body"]
            self.require(0 < units(message.text) <= 4096, "Param text['body'] has a bad length")
        else:
            message.text = content["body"]["text"]
            message.buttons = {
                each["reply"]["title"]: each["reply"]["id"] for each in content["action"]["buttons"]
            }
            fits = all(len(title) <= 20 and len(data) <= 256 for title, data in message.buttons.items())
            self.require(
                fits and len(message.buttons) <= 3 and units(message.text) <= 1024, "Too long", 131009
            )
        self.take(message)
        return {"messaging_product": "whatsapp", "messages": [{"id": message.id}]}

    def signed(self, **value):
        change = {"field": "messages", "value": {"metadata": {"phone_number_id": self.account}, **value}}
        body = json.dumps({"object": "whatsapp_business_account", "entry": [{"changes": [change]}]}).encode()
        return body, {
            "X-Hub-Signature-256": "sha256=" + hmac.digest(self.secret.encode(), body, "sha256").hex()
        }

    def message(self, kind, content, who="1555"):
        number, phone = next(self.numbers), {"from": who} if who.isdecimal() else {}
        identity = {**phone, "from_user_id": f"US.{who}" if phone else who}
        message = {
            **identity,
            "id": f"wamid.{number}",
            "timestamp": str(1_800_000_000 + number),
            "type": kind,
        }
        contact = {"profile": {"name": "<b>Ana</b>"}, "user_id": identity["from_user_id"]}
        return self.signed(contacts=[contact], messages=[message | {kind: content}])

    def write(self, text, who="1555"):
        return self.message("text", {"body": text}, who)

    def press(self, data, who="1555"):
        return self.message("interactive", {"type": "button_reply", "button_reply": {"id": data}}, who)

    def attach(self, name, caption=""):
        return self.message("document", {"id": name, "filename": name, "caption": caption})

    def speak(self):
        return self.message("audio", {"id": "1", "mime_type": "audio/ogg; codecs=opus"})

    def report(self, sent, status, code=None):
        errors = {"errors": [{"code": code, "title": "Undeliverable"}]} if code else {}
        return self.signed(statuses=[{"id": sent.id, "status": status, "recipient_id": sent.to, **errors}])


class TelegramServer(Messenger):
    kind, token = "telegram", "42:bot-token"

    def __init__(self):
        super().__init__()
        self.webhook, self.secret = "", "header-secret"
        self.waiting, self.news, self.cleared = [], threading.Event(), []

    @property
    def settings(self):
        return {"kind": self.kind, "token": self.token, "secret": self.secret, "base_url": self.url}

    def refusal(self, why, status=400, **parameters):
        return Refusal(
            status, {"ok": False, "error_code": status, "description": why, "parameters": parameters}
        )

    def too_fast(self):
        return self.refusal("Too Many Requests: retry after 1", 429, retry_after=1)

    def answer_to(self, request):
        bot, _, method = request.target.removeprefix("/file").removeprefix("/").partition("/")
        self.require(bot == f"bot{self.token}", "Unauthorized", 401)
        if request.target.startswith("/file/"):
            return self.files[method]
        return {"ok": True, "result": getattr(self, method)(**request.json())}

    def getMe(self):
        return {"id": 42, "username": "shop_bot"}

    def setWebhook(self, url, secret_token, allowed_updates):
        self.require(url.startswith("https://"), "Bad Request: bad webhook: An HTTPS URL must be provided")
        self.require(re.fullmatch(r"[\w-]{1,256}", secret_token), "Bad Request: secret token is invalid")
        self.webhook, self.secret = url, secret_token

    def deleteWebhook(self):
        self.webhook = ""

    def getWebhookInfo(self):
        return {"url": self.webhook, "pending_update_count": 0}

    def getUpdates(self, timeout, allowed_updates, offset=0):
        self.require(not self.webhook, "Conflict: can't use getUpdates method while webhook is active", 409)
        self.waiting = [each for each in self.waiting if each["update_id"] >= offset]
        return self.waiting

    def getFile(self, file_id):
        self.require(file_id in self.files, "Bad Request: file is too big")
        return {"file_path": file_id}

    def sendChatAction(self, chat_id, action):
        self.typing.append(chat_id)

    def answerCallbackQuery(self, callback_query_id):
        self.require(callback_query_id, "Bad Request: query ID is invalid")

    def editMessageReplyMarkup(self, chat_id, message_id):
        self.cleared.append(message_id)

    def sendMessage(self, chat_id, text, parse_mode, link_preview_options, reply_markup=None):
        try:
            tree = ElementTree.fromstring(f"<b>{text}</b>")
        except ElementTree.ParseError:
            tree = ElementTree.Element("broken")
        allowed = {"b", "i", "s", "u", "a", "code", "pre", "blockquote"}
        self.require({each.tag for each in tree.iter()} <= allowed, "Bad Request: can't parse entities")
        message = Sent(str(next(self.numbers)), str(chat_id), "".join(tree.itertext()))
        self.require(message.text.strip() and units(message.text) <= 4096, "Bad Request: bad length")
        for row in (reply_markup or {}).get("inline_keyboard", ()):
            message.buttons |= {each["text"]: each["callback_data"] for each in row}
        self.require(
            all(len(data.encode()) <= 64 for data in message.buttons.values()), "BUTTON_DATA_INVALID"
        )
        self.take(message)
        return {"message_id": int(message.id)}

    def signed(self, **update):
        body = json.dumps({"update_id": next(self.numbers), **update}).encode()
        return body, {"X-Telegram-Bot-Api-Secret-Token": self.secret}

    def content(self, who="1555", chat="private", language="en", **content):
        person = {
            "id": int(who),
            "first_name": "<b>Ana</b>",
            "username": f"ana{who}",
            "language_code": language,
        }
        place = {"chat": {"id": int(who), "type": chat}, "date": 1_800_000_000, "message_id": 7}
        return {"from": person, **place, **content}

    def write(self, text, who="1555", **options):
        return self.signed(message=self.content(who, text=text, **options))

    def press(self, data, who="1555"):
        message = self.content(who)
        return self.signed(
            callback_query={"id": "9", "from": message["from"], "message": message, "data": data}
        )

    def attach(self, name, caption=""):
        return self.signed(
            message=self.content(document={"file_id": name, "file_name": name}, caption=caption)
        )

    def speak(self):
        return self.signed(message=self.content(voice={"file_id": "1"}))
