"""What the libraries are given."""

from collections.abc import Callable
from typing import Literal

History = list[tuple[str, str]]
Prepare = Callable[[str, History], Callable[[], str]]

MODEL = "gpt-4o-mini"
PROMPT = "You are a helpful assistant. Use the calculate tool for all arithmetic."


def calculate(operation: Literal["add", "multiply"], a: float, b: float) -> float:
    """Add or multiply two numbers."""
    return a + b if operation == "add" else a * b
