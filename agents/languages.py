"""Speaking a language that a request names, if the site has it."""

from contextlib import AbstractContextManager, nullcontext

from django.utils import translation


def chosen(code: str | None) -> AbstractContextManager[None]:
    if code == translation.get_language():
        return nullcontext()
    try:
        return translation.override(translation.get_supported_language_variant(code or ""))
    except LookupError:
        return nullcontext()
