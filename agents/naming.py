"""What an agent may be called, and how it is shown by default."""

NAME_PATTERN = r"^[a-z][a-z0-9_]{0,59}\Z"  # short enough that `ask_<name>` is a valid tool name
DEFAULT_EMOJI = "🤖"


def label_for(name: str) -> str:
    return name.replace("_", " ").title()
