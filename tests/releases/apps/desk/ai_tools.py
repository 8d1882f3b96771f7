from django.conf import settings

from desk.models import Note
from tools import tool


def act(what):
    """Leave a line outside the database, where no rollback can hide a repeat."""
    with (settings.STEWARD_HOME / "actions").open("a") as actions:
        actions.write(f"{what}\n")
    return f"Done: {what}"


@tool(effect="write", approval="none")
def note(text: str) -> str:
    """Keep a note."""
    Note.objects.create(text=text)
    return act(f"note {text}")


@tool(effect="external", approval="user")
def pay(order: str, amount: int) -> str:
    """Pay for an order."""
    return act(f"pay {amount} for {order}")
