"""Find a sum in a sentence and break it into single operations, for the demo provider."""

import ast
import re
from decimal import Decimal
from typing import NamedTuple

_NUMBER = r"(\d+(?:\.\d+)?)"
_REWRITES = (
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"[$€£]", ""),
    (r"(?<![\d.])\.(?=\d)", "0."),
    (rf"(?:add|sum of) (-?{_NUMBER}) (?:and|to) ", r"\1 + "),
    (rf"(?:multiply|product of) (-?{_NUMBER}) (?:and|by|with) ", r"\1 * "),
    (rf"divide (-?{_NUMBER}) by ", r"\1 / "),
    (rf"subtract {_NUMBER} from (-?{_NUMBER})", r"\2 - \1"),
    (rf"{_NUMBER} ?(?:%|percent) of", lambda found: f"{Decimal(found[1]).scaleb(-2):f} *"),
    (r"\bplus\b", "+"),
    (r"\bminus\b|−", "-"),
    (r"\btimes\b|\bmultiplied by\b|×|(?<=\d) ?x ?(?=\d)", "*"),
    (r"\bdivided by\b|÷", "/"),
    (r"\bto the power of\b|\^", "**"),
    (r"\bsquared\b", "** 2"),
    (r"\bmod(?:ulo)?\b", "%"),
    (r",(?: then| and)? ?(?=[-+*/%])", ";"),
)
_OPERATIONS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.Mod: "modulo",
}

Operand = Decimal | int  # a number, or the position of the step whose result it is


class Calculation(NamedTuple):
    operation: str
    a: Operand
    b: Operand


def plan(question: str) -> list[Calculation]:
    """The steps in order, or none if the question holds no sum."""
    text = " ".join(question[:500].lower().split())
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    # Digits within a word, a date or an order number are not a sum.
    text = re.sub(r"\b\d+(-\d+){2,}\b|\b[a-z]+-?\d[\w-]*", "_", text)
    for found in re.findall(r"[-(]*\d[-+*/%().;\d ]*", text):
        first, *clauses = found.rstrip(". ").split(";")
        for clause in clauses:  # a comma closes what came before it
            first = f"({first}){clause}"
        steps: list[Calculation] = []
        try:
            _walk(ast.parse(first, mode="eval").body, first, steps)
        except (SyntaxError, ValueError, ArithmeticError, RecursionError):
            continue
        if steps:
            return steps
    return []


def _walk(node: ast.expr, source: str, steps: list[Calculation]) -> Operand:
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATIONS:
        a, b = _walk(node.left, source, steps), _walk(node.right, source, steps)
        steps.append(Calculation(_OPERATIONS[type(node.op)], a, b))
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        operand = _walk(node.operand, source, steps)
        if isinstance(operand, Decimal):
            return operand.copy_negate()
        steps.append(Calculation("subtract", Decimal(0), operand))
    else:
        return Decimal(ast.get_source_segment(source, node) or "")
    return len(steps) - 1
