"""What a reader and its parent say to each other. Not pickles, since a reader handles strangers' files."""

import json
from typing import IO, Any


def send(pipe: IO[bytes], fields: dict[str, Any], content: bytes = b"") -> None:
    pipe.write(json.dumps(fields | {"length": len(content)}).encode() + b"\n")
    pipe.write(content)
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    """Raises `EOFError` if the other side has gone."""
    if not (line := pipe.readline()).endswith(b"\n"):
        raise EOFError
    fields = json.loads(line)
    length = fields.pop("length")
    if len(content := pipe.read(length)) < length:
        raise EOFError
    return fields, content
