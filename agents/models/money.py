from decimal import Decimal
from typing import Any

from django.core.validators import MinValueValidator
from django.db import models

SMALLEST = Decimal("1e-10")


def money_field(*args: Any, **options: Any) -> "models.DecimalField[Any, Any]":
    """US dollars, fine enough for a single token."""
    options |= {"max_digits": 20, "decimal_places": 10, "validators": [MinValueValidator(0)]}
    field: Any = models.DecimalField
    return field(*args, **options)


def money_text(amount: Decimal | None) -> str | None:
    return None if amount is None else format(Decimal(amount).normalize(), "f")
