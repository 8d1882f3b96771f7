"""The smallest wire format: lines go out, and events such as {"say": "Hi", "end": "stop"} come back."""

from contextlib import closing

import httpx2

from agents.providers.replies.reader import ReplyReader
from agents.providers.wires import Outline

PATH = "talk"


def write(parts):
    return {"lines": [[message["role"], message["content"]] for message in parts.messages]}


def send(client, body, headers, timeout):
    options = {"headers": headers, "timeout": timeout}
    return closing(client.post(PATH, body=body, options=options, cast_to=httpx2.Response, stream=True))


class Reader(ReplyReader):
    def read(self, event):
        self.recognised = True
        self.text.add("text", event.get("say", ""))
        self.note_reason(event.get("end"))


def outline(body):
    return Outline([{"role": role, "content": text} for role, text in body["lines"]], tools=[])
