"""What the dashboard tells a person who should act."""

from typing import NamedTuple


class Notice(NamedTuple):
    level: str
    text: str
    url: str = ""
    action: str = ""
