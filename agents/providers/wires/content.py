"""The parts of a message's content, which both of OpenAI's formats shape alike."""

from typing import Any

from agents.providers.messages import Image, Message
from tools.plumbing import jsontext


def text_part(name: str, message: Message) -> list[dict[str, Any]]:
    return [{"type": name, "text": message["content"]}] if message["content"] else []


def data_url(image: Image) -> str:
    return f"data:{image['media_type']};base64,{image['data']}"


def readable(content: Any) -> str:
    if not isinstance(content, list):
        return content or ""
    return "\n\n".join(part["text"] if "text" in part else jsontext.dumps(part) for part in content)
