"""Lends the reader of attachments to HTTP tools, which cannot import it."""

from typing import Any

from agents.engine.prompting.file_reading import read_file
from agents.errors import Invalid, Throttled
from tools.contract import ToolError
from tools.sources import http_replies


def read_reply(user: Any, name: str, data: bytes, seconds: float) -> str:
    try:
        document = read_file(user, name, data, within=seconds)
    except (Invalid, Throttled) as error:
        cause = error.message.partition(". ")[0].removesuffix(".")  # the remedy is for whoever has the file
        raise ToolError(f"The reply could not be read: {cause}.") from None
    if document.is_image:
        raise ToolError("The reply is an image, which a tool cannot pass on.")
    return document.text


http_replies.reader = read_reply
