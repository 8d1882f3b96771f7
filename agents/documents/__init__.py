"""Turns the files that people attach into what a model can take: Markdown, or an image of a usual kind."""

from agents.documents.errors import UnreadableFile
from agents.documents.reading import Document, read
from agents.documents.text import decode_text

__all__ = ["Document", "UnreadableFile", "decode_text", "read"]
