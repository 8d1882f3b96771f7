"""Tool calls out of fragments, whose index, id and name are each unreliable on some server."""

import hashlib
import string
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from agents.providers.shapes import as_dict, as_text
from tools.plumbing import jsontext

_ALPHABET = string.ascii_letters + string.digits


def make_id(seed: str) -> str:
    """Nine letters and digits: the one form that every provider accepts."""
    digest = hashlib.sha256(seed.encode("utf-8", "replace")).digest()
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:9])


def as_object(arguments: str) -> str | None:
    """Arguments as the text of one JSON object, or None if they are not one. Nothing is repaired."""
    for _ in range(3):  # some servers encode them more than once
        if arguments.strip() in ("", "null"):
            return "{}"
        try:
            value = jsontext.parse(arguments)
        except (ValueError, RecursionError):
            return None
        if not isinstance(value, str):
            return arguments if isinstance(value, dict) else None
        arguments = value
    return None


def arguments_text(value: Any) -> str:
    if value is None or value == []:
        return ""
    return value if isinstance(value, str) else jsontext.dumps(value)


@dataclass
class PartialCall:
    index: Any = None
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra: Any = None  # Gemini's thought signature

    @property
    def arguments(self) -> str:
        joined = "".join(self.pieces)
        readings = [joined]
        if len(self.pieces) > 1:
            first, *_, last = self.pieces
            before = joined.removesuffix(last)
            # Some servers repeat the whole at the end or in every piece, or send `{}` as a placeholder.
            if before == last or all(last.startswith(piece) for piece in self.pieces):
                readings.append(last)
            if first == "{}":
                readings.append(joined[2:])
            if last == "{}":
                readings.append(before)
        return jsontext.clean_text(next(filter(None, map(as_object, readings)), joined))

    @property
    def is_whole(self) -> bool:
        return bool(self.pieces) and as_object("".join(self.pieces)) is not None


class PartialCalls(list[PartialCall]):
    def __init__(self, offered: Collection[str]) -> None:
        self._offered = offered

    def add(self, fragment: dict[str, Any], *, whole: bool = False) -> None:
        function = as_dict(fragment.get("function")) or fragment
        given = fragment.get("id")
        new = PartialCall(
            index=fragment.get("index"),
            id="" if given in (None, "null") else str(given),
            name=as_text(function.get("name")),
        )
        piece = arguments_text(function.get("arguments"))
        call = None if whole else self._continued(new, piece)
        if call is None:
            self.append(call := new)
        elif new.name != call.name:
            call.name = new.name if new.name.startswith(call.name) else call.name + new.name
        call.id = call.id or new.id
        call.extra = call.extra or fragment.get("extra_content")
        if piece:
            call.pieces.append(piece)

    def _continued(self, new: PartialCall, piece: str) -> PartialCall | None:
        """The call that a fragment belongs to, or None if it opens one."""
        at_index = [call for call in self if new.index is None or call.index == new.index]
        with_id = [call for call in at_index or self if new.id and call.id == new.id]
        if not at_index and (new.name or not self):
            return None
        call = (with_id or at_index or self)[-1]
        if not new.name:
            # At a new index it waits for its name, unless it can only be the rest of the latest call.
            waits = not at_index and not with_id and (call.is_whole or bool(new.id and not piece))
            return None if waits else call
        if not call.name:
            return call
        opens = piece.lstrip().startswith("{")
        if new.id and call.id and new.id != call.id:
            goes_on = new.name == call.name and piece and not opens and call.pieces and not call.is_whole
            return call if goes_on else None
        if new.name != call.name:
            spelt_out = new.name in self._offered and new.name.startswith(call.name)
            is_rest_of_name = spelt_out or any(
                name.startswith(call.name + new.name) for name in self._offered
            )
            return call if is_rest_of_name and not call.pieces and call.name not in self._offered else None
        if opens and call.is_whole:
            is_repeat = with_id and ("{}" in (piece, call.arguments) or piece == call.arguments)
            return call if is_repeat else None
        return call
