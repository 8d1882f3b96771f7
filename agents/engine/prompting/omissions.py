"""What a request goes without, so that one bad part cannot fail every later turn of its conversation.

The reply that a model then gives carries the list, as `omitted`. So the knowledge stays with the
conversation, goes when that reply is replaced, and binds only the model that it was learnt from.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from agents.definitions.configuration import PresetSpec
from agents.providers import Message, ProviderError

Omitted = dict[str, str]  # a file's id or one of the parts below, and the code of its notice

REASONING, TURNS, TEXT = "reasoning", "turns", "text"
IMAGE_REFUSED, REASONING_REFUSED = "image_refused", "reasoning_refused"
FILE_MISSING, FILE_TOO_LONG = "file_missing", "file_too_long"
TEXT_CUT, TURNS_LEFT_OUT, TURN_WITHHELD = "text_cut", "turns_left_out", "turn_withheld"

SINGLE_SUSPECTS = 10
# The server does not say that an image is to blame, but one from an earlier turn may be.
VAGUE = ("images_unsupported", "request_too_large", "bad_request")


def notice(code: str, name: str = "") -> dict[str, str]:
    texts = {
        IMAGE_REFUSED: _("The model provider did not accept %(name)s, so the model goes on without it."),
        FILE_MISSING: _("%(name)s is no longer stored, so the model goes on without it. Attach it again."),
        FILE_TOO_LONG: _("%(name)s does not fit into what the model can read, so it goes on without it."),
        REASONING_REFUSED: _(
            "The model's earlier reasoning could not be used again. It still has the messages themselves."
        ),
        TEXT_CUT: _("An earlier message or result is too long, so the model sees only its beginning."),
        TURNS_LEFT_OUT: _("This conversation has grown so long that the model no longer sees its beginning."),
        TURN_WITHHELD: _(
            "If you go on, the model will not see this message. The rest of the conversation stays."
        ),
    }
    return {"code": code, "message": texts[code] % {"name": name or _("A file")}}


def _model(preset: PresetSpec) -> str:
    return f"{preset.provider_id}/{preset.model}"


def mark(reply: Message, omitted: Omitted, preset: PresetSpec) -> None:
    reply["omitted"] = {_model(preset): omitted}


def _marked(message: Message, preset: PresetSpec) -> Omitted:
    return message["omitted"].get(_model(preset), {}) if "omitted" in message else {}


def known(messages: Iterable[Message], preset: PresetSpec) -> Omitted:
    return {part: code for message in messages for part, code in _marked(message, preset).items()}


def without_stale_reasoning(messages: Sequence[Message], preset: PresetSpec, *, all_: bool) -> list[Message]:
    """A message without its origin is sent like another model's: its words and calls, and nothing sealed."""
    marks = (place for place, message in enumerate(messages) if REASONING in _marked(message, preset))
    fresh_from = len(messages) if all_ else max(marks, default=0)
    return [
        {**message, "origin": ""} if place < fresh_from and "origin" in message else message
        for place, message in enumerate(messages)
    ]


def next_trial(error: ProviderError, plan: Mapping[str, Any], *, may_guess: bool) -> Omitted | None:
    """What to go without in the attempt after this one, whose step has the input `plan`."""
    trial: Omitted = plan.get("trial", {})
    if error.code == REASONING_REFUSED:
        return None if REASONING in trial else trial | {REASONING: REASONING_REFUSED}
    if error.code == IMAGE_REFUSED:
        # Servers do not say which image. A refused request costs nothing, so the others are worth the search.
        images = [*plan.get("earlier_images", ()), *plan.get("new_images", ())][::-1]
        choices = [[image] for image in images[:SINGLE_SUSPECTS]]
        choices += [images[:count] for count in (*range(2, SINGLE_SUSPECTS + 1), len(images))]
    elif error.code in VAGUE and may_guess:
        images = plan.get("earlier_images", [])[:: 1 if error.code == "request_too_large" else -1]
        choices = [images[: 2**power] for power in range(len(images).bit_length() + 1)]
    else:
        return None
    ordered = list(dict.fromkeys(frozenset(choice) for choice in choices if choice))
    tried = frozenset(trial) - {REASONING}
    left = ordered[ordered.index(tried) + 1 :] if tried in ordered else [] if tried else ordered
    kept = {REASONING: REASONING_REFUSED} if REASONING in trial else {}
    return kept | dict.fromkeys(sorted(left[0]), IMAGE_REFUSED) if left else None
