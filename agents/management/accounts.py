"""Finding the user that a command acts as."""

from typing import Any

from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.core.management import CommandError


def find_user(name: str | None) -> Any:
    """Without a name, the first active superuser; None if there is none."""
    model = get_user_model()
    if name is None:
        return model._default_manager.filter(is_superuser=True, is_active=True).order_by("pk").first()
    try:
        return model._default_manager.get_by_natural_key(name)
    except (model.DoesNotExist, ValidationError):
        raise CommandError(f"There is no user {name!r}.") from None
