"""Turn a server's error into one of our codes: by its own code, else by its words, else by its status."""

import contextlib
import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from agents.providers.errors import ProviderError
from agents.providers.replies.codes import meaning_of

# Only these are read: other fields echo the prompt or the model's output, which may say anything.
_TELLING = (
    *("error", "errors", "message", "msg", "detail", "title", "code", "type", "status", "reason", "loc"),
    *("metadata", "raw", "innererror", "details", "violations", "quotaId", "status_msg"),
)

_TOO_LARGE = r"request too large.*(per min|tpm)"
_QUOTA = (
    r"insufficient[_ ](quota|balance|credit|funds)|credit balance|billing_(hard_limit|not_active)|per[ -]?day"
    r"|(daily|monthly|spending|spend) (\w+ ){0,2}(limit|quota)|limit: 0\b"
    r"|(specified|workspace|your) api usage limits"
    r"|exceeded_current_quota|^(?!.*(resource_exhausted|per ?minute|retry in)).*exceeded your current quota"
)
_OVERFLOW = (
    r"context[_ ](length|window|size|limit)|(prompt|input|request) (is )?too long|too large for model"
    r"|reduce the length|maximum (prompt|input|model) length|exceeds? the max(imum)? number of tokens"
    r"|(input|prompt) (token count|tokens|length).{0,40}exceed|exceeded model token limit"
    r"|token limit exceeded|too many (input )?tokens|longer than the max|max_new_tokens.{0,4} must be"
)
_NOT_SUPPORTED = r"(not support|n't support|unsupported|no endpoints found that support)"
# The first rule that matches decides.
_BY_WORDS = {
    "bad_tool_call": r"tool_use_failed|output_parse_failed|json_validate_failed|malformed_function_call"
    r"|(failed to parse|error parsing) (tool call|input at pos)|tool call validation failed",
    "context_overflow": _OVERFLOW,
    "refused": r"content[_ ](filter|policy|management policy|exists risk)|responsibleai|invalid_prompt"
    r"|was flagged|prohibited_content|data_inspection_failed",
    "provider_auth": r"(invalid|incorrect|missing)[_ ](x-)?api[_ -]?key"
    r"|api[_ ]key[_ ](not valid|invalid|expired)"
    r"|valid api key|authentication_error|unauthenticated",
    "tools_unsupported": _NOT_SUPPORTED + r" (tools|tool use|tool calling|function calling)"
    r"|(tools|tool use|tool calling|function calling)\W* (is|are) not (supported|enabled)"
    r"|enable-auto-tool-choice|requires --jinja",
    "images_unsupported": _NOT_SUPPORTED
    + r" (image input|images|vision|multimodal)|image input is not supported"
    r"|image_url is only supported|not a multimodal model|unknown variant .image_url",
    "reasoning_refused": r"encrypted content.{0,200}(could not be|not supported)"
    r"|(invalid|corrupt(ed)?) \W?(thought.)?signature\W?( in \W?thinking|$|;)|thought.signature is not valid",
    "image_refused": r"(invalid|unsupported|valid|corrupt(ed)?) image"
    r"|(process|decode|load|identify) (\w+ )?image"
    r"|image(\.source| (is too|too large|exceeds|dimensions|size|format|does not match))|too many images",
    "model_not_found": r"model_not_found|deploymentnotfound|model_decommissioned|(invalid|unknown)[_ ]model"
    r"|no such model|not a valid model|no endpoints found for"
    r"|(?<![\w/'])models?\b\S* (\S+ )?(is |was )?(not found|does not exist|not exist)"
    r"|not_found_error.*model|model.*not_found_error",
    "bad_base_url": r"unexpected endpoint|invalid url \(|unknown request url|unknown_url",
    "bad_request": r"jinja exception|roles must alternate",
}
_BY_STATUS = {
    401: "provider_auth",
    402: "quota_exceeded",
    403: "provider_auth",
    404: "bad_base_url",
    405: "bad_base_url",
    407: "provider_unreachable",
    413: "request_too_large",
    429: "rate_limited",
    501: "bad_base_url",
    **dict.fromkeys((408, 409, 424, 425, 498, 499), "provider_unavailable"),
}
_WAIT = re.compile(r"(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|h|m|s))+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def is_error(event: dict[str, Any]) -> bool:
    error = event.get("error")
    if any(error.values()) if isinstance(error, dict) else error:
        return True
    return "error" in (event.get("object"), event.get("type"))


def classify(body: Any, status: int | None = None, headers: Mapping[str, str] | None = None) -> ProviderError:
    """`status` is None for an error that came inside a successful response."""
    reason = " ".join("; ".join(dict.fromkeys(_reasons(body))).split())[:4000]
    words = reason.lower()
    stated = (meaning_of(code.lower()) for code in _reasons(body, only="code"))
    code = next(filter(None, stated), None) or _code(words, status or _implied_status(words))
    wait = _wait_in_headers(headers or {})
    return ProviderError(
        code,
        f"HTTP {status}: {reason or 'no reason given'}" if status else f"Error in the reply: {reason}",
        retry_after=_wait_in_words(words) if wait is None else wait,
    )


def _code(words: str, status: int) -> str:
    if 300 <= status < 400:
        return "bad_base_url"
    if status == 401:
        return "provider_auth"
    if re.search(_TOO_LARGE, words):
        return "request_too_large"
    if re.search(_QUOTA, words):
        return "quota_exceeded"
    # A rate limit often advises a shorter prompt, and a web page may hold any words.
    if status not in (402, 429) and not words.startswith("<"):
        for code, pattern in _BY_WORDS.items():
            if re.search(pattern, words):
                return code
    return _BY_STATUS.get(status, "bad_request" if 400 <= status < 500 else "provider_unavailable")


def _implied_status(words: str) -> int:
    if stated := re.search(r"(?:^|; )([45]\d\d)(?:;|$)", words):
        return int(stated[1])
    if re.search(r"rate[_ ]?limit|resource_exhausted|too[_ ]many[_ ]requests", words):
        return 429
    return 400 if re.search(r"invalid_request|invalid_argument|bad_?request", words) else 500


def _reasons(value: Any, depth: int = 0, only: str = "", field: str = "") -> Iterator[str]:
    """The texts of an error, or `only` those of one field."""
    if depth > 12:
        return
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict):
        for key in _TELLING:
            yield from _reasons(value.get(key), depth + 1, only, key)
        if not only and (delay := value.get("retryDelay")):
            yield f"retry in {delay}"
    elif isinstance(value, list):
        for item in value[:20]:
            yield from _reasons(item, depth + 1, only, field)
    elif value and only in ("", field):
        yield str(value)


def _wait_in_headers(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return _bounded(seconds)
    with contextlib.suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return _bounded(mktime_tz(date) - time.time())
    return None


def _wait_in_words(words: str) -> float | None:
    if not (found := _WAIT.search(words)):
        return None
    parts = re.findall(r"([\d.]+) ?(ms|h|m|s)", found[1])
    return _bounded(sum(float(number) * _SECONDS[unit] for number, unit in parts))


def _bounded(seconds: float) -> float:
    return min(max(seconds, 0), 86_400)
