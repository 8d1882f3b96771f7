from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation, Overflow, Underflow
from typing import Any

from django.utils.translation import gettext_lazy as _

from tools.contract import Tool, ToolContext, ToolError

MAX_DIGITS = 1000  # of an operand or a result, before or after the point
MAX_EXPONENT = 10**12  # beyond it, a base close to 1 takes long without ever overflowing
ROUNDED_DIGITS = 28  # significant digits of a result that has no exact decimal form

OPERATIONS = {
    "add": ("+", Context.add),
    "subtract": ("-", Context.subtract),
    "multiply": ("*", Context.multiply),
    "divide": ("/", Context.divide),
    "power": ("^", Context.power),
    "modulo": ("%", Context.remainder),
}


class Calculate(Tool):
    effect = "read"
    visitors = True
    label: Any = _("Calculate")

    def get_definition(self) -> dict[str, Any]:
        return {
            "type": "function",
            "function": {
                "name": "calculate",
                "description": (
                    "Do one exact arithmetic operation on two numbers. Use it for every calculation; "
                    "for several steps, call it again with the previous result."
                ),
                "parameters": {
                    "type": "object",
                    "properties": {
                        "operation": {
                            "type": "string",
                            "enum": list(OPERATIONS),
                            "description": "What to do with a and b.",
                        },
                        "a": {"type": "number", "description": "The first number: dividend or base."},
                        "b": {"type": "number", "description": "The second number: divisor or exponent."},
                    },
                    "required": ["operation", "a", "b"],
                    "additionalProperties": False,
                },
                "strict": True,
            },
        }

    def execute(self, args: dict[str, Any], context: ToolContext) -> dict[str, Any]:
        operation = str(args.get("operation"))
        try:
            if operation not in OPERATIONS:
                raise ToolError(f"Unknown operation. Use one of: {', '.join(OPERATIONS)}.")
            a, b = _operand(args, "a"), _operand(args, "b")
            result = _compute(operation, a, b)
        except ToolError as error:
            return {"status": "error", "message": str(error)}
        left = f"({_text(a)})" if operation == "power" and a < 0 else _text(a)
        return {
            "status": "success",
            "result": int(result) if _is_whole(result) else Decimal(_text(result)),
            "expression": f"{left} {OPERATIONS[operation][0]} {_text(b)} = {_text(result)}",
        }


def _operand(args: dict[str, Any], name: str) -> Decimal:
    value = args.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        raise ToolError(f"{name} must be a number.")
    number = Decimal(repr(value) if isinstance(value, float) else value)
    if not number.is_finite():
        raise ToolError(f"{name} must be a finite number.")
    if abs(number.adjusted()) >= MAX_DIGITS or len(number.as_tuple().digits) > MAX_DIGITS:
        raise ToolError(f"{name} has more than {MAX_DIGITS} digits.")
    return number


def _compute(operation: str, a: Decimal, b: Decimal) -> Decimal:
    if operation in ("divide", "modulo") and not b:
        raise ToolError("Cannot divide by zero." if operation == "divide" else "Cannot take modulo by zero.")
    if operation == "power":
        if not b:
            return Decimal(1)
        if b.copy_abs() > MAX_EXPONENT and a not in (-1, 0, 1):
            raise ToolError("The exponent is too large.")
        if not a and b < 0:
            raise ToolError("Cannot raise zero to a negative power: that divides by zero.")
        if a < 0 and not _is_whole(b):
            raise ToolError("A negative number to a fractional power is a complex number.")
    function = OPERATIONS[operation][1]
    try:
        if operation == "power" and not _is_whole(b):
            # Never exact, and slow with many digits.
            return function(_context(ROUNDED_DIGITS), _context(2 * ROUNDED_DIGITS).plus(a), b)
        exact = _context(MAX_DIGITS)
        result = function(exact, a, b)
        if not exact.flags[Inexact]:
            return result
        # Keep the whole part and some decimals, so that a large quotient does not pass for an integer.
        return _context(max(ROUNDED_DIGITS, result.adjusted() + 11)).plus(result)
    except Underflow:
        raise ToolError(f"The result is too close to zero: it needs over {MAX_DIGITS} digits.") from None
    except DecimalException:
        raise ToolError(f"The result is too large: it needs over {MAX_DIGITS} digits.") from None


def _context(digits: int) -> Context:
    traps = [InvalidOperation, Overflow, Underflow]
    return Context(prec=digits, Emax=MAX_DIGITS - 1, Emin=-MAX_DIGITS, traps=traps, flags=[])


def _is_whole(number: Decimal) -> bool:
    return number == number.to_integral_value()


def _text(number: Decimal) -> str:
    return str(int(number)) if _is_whole(number) else f"{number:f}".rstrip("0")
