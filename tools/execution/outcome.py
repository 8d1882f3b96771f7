"""How a call ended, and what the model is told."""

from dataclasses import dataclass
from typing import Any, Self

from tools.conf import conf
from tools.contract import NotConnected, NotSetUp, ToolError
from tools.plumbing import jsontext


@dataclass(frozen=True)
class Outcome:
    payload: dict[str, Any]  # what the model receives
    ok: bool = True
    code: str = ""  # why it failed, such as tool_error, exception or timeout
    traceback: str = ""  # for staff only
    unknown: bool = False  # an external action may or may not have taken place
    lost_connection: bool = False  # Steward's database went away: make the call again later
    duration_ms: int = 0
    missing_account: tuple[int, str] | None = None  # the id and label of the sign-in that the person lacks

    @classmethod
    def of(cls, result: object) -> Self:
        """The outcome of a tool that returned. Raises if the result cannot be written as JSON."""
        value = jsontext.plain(result)
        if not (isinstance(value, dict) and value.get("status") in ("success", "error")):
            value = {"status": "success", "result": value}
        jsontext.dumps(value)  # Fail now, while a write can still be rolled back.
        return cls(value) if value["status"] == "success" else cls(value, ok=False, code="tool_error")

    @classmethod
    def error(cls, message: str, code: str = "tool_error", *, traceback: str = "", **flags: Any) -> Self:
        payload = {"status": "error", "message": jsontext.clean_text(str(message))}
        return cls(payload, ok=False, code=code, traceback=jsontext.clean_text(traceback), **flags)

    @classmethod
    def refusal(cls, error: ToolError, **flags: Any) -> Self:
        if isinstance(error, NotConnected):
            return cls.error(str(error), error.code, missing_account=error.account, **flags)
        code = error.code if isinstance(error, NotSetUp) else "tool_error"
        return cls.error(str(error) or "The tool refused the call.", code, **flags)


def render(payload: dict[str, Any]) -> str:
    """The payload as JSON text for the model. One that is too long is cut, and is still valid JSON."""
    text, limit = jsontext.dumps(payload), conf.MAX_TOOL_RESULT_CHARS
    if len(text) <= limit:
        return text
    notice = f"The result has {len(text)} characters and was cut. Ask for less at a time."

    def cut(length: int) -> str:
        return jsontext.dumps({"status": payload.get("status"), "notice": notice, "truncated": text[:length]})

    # Escaping makes the kept part longer by an amount that depends on it, so search for the most that fits.
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if len(cut(middle)) <= limit else (low, middle - 1)
    return cut(low)
