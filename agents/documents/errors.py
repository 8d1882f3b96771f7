from typing import Literal

Code = Literal[
    "empty_file",
    "corrupt_file",
    "locked_file",
    "no_text",
    "unknown_encoding",
    "unsupported_file",
    "wrong_extension",
    "file_too_large",
]


class UnreadableFile(Exception):
    """The message names the file and the cause, and is fit to show to whoever sent the file."""

    def __init__(self, code: Code, cause: str, name: str = "") -> None:
        super().__init__(code, cause, name)
        self.code, self.cause, self.name = code, cause, name

    def __str__(self) -> str:
        return f"“{self.name}” {self.cause}" if self.name else f"The file {self.cause}"


def damaged(name: str = "") -> UnreadableFile:
    return UnreadableFile("corrupt_file", "is damaged or incomplete. Save or export it again.", name)


def locked() -> UnreadableFile:
    return UnreadableFile("locked_file", "is locked with a password or certificate. Save a copy without one.")


def too_large(cause: str) -> UnreadableFile:
    return UnreadableFile("file_too_large", f"{cause}. Send a part of it.")


def unpacks_too_large(limit: int) -> UnreadableFile:
    return too_large(f"unpacks to more than {limit:,} bytes")


def too_long(limit: int) -> UnreadableFile:
    return too_large(f"holds more than {limit:,} characters of text")


def only_pictures() -> UnreadableFile:
    return UnreadableFile("no_text", "holds only pictures or embedded objects. Send the pictures as images.")
