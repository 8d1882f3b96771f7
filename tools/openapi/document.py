"""A document that has been read: its references, and how much may still be made of it."""

from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext as _

from tools.openapi.errors import Unusable

MAX_HOPS = 50
MAX_WORK = 30_000_000  # about the characters of all its tools' schemas, with references expanded


class Document:
    def __init__(self, data: dict[str, Any]) -> None:
        self.data, self.work = data, 0
        self.is_swagger = "openapi" not in data

    def lookup(self, reference: str) -> Any:
        if not reference.startswith("#"):
            text = _("It refers to %s, outside the document. Bundle the files into one.")
            raise Unusable(text % reference[:200])
        found: Any = self.data
        try:
            if not reference.startswith("#/"):
                raise KeyError
            for part in unquote(reference).split("/")[1:]:
                found = found[
                    int(part) if isinstance(found, list) else part.replace("~1", "/").replace("~0", "~")
                ]
        except (LookupError, TypeError, ValueError):
            raise Unusable(
                _("It refers to %s, which the document does not have.") % reference[:200]
            ) from None
        return found

    def follow(self, node: dict[str, Any]) -> dict[str, Any]:
        """For anything but a schema: what it refers to, or else itself."""
        for _hop in range(MAX_HOPS):
            self.spend(10 + len(node))
            if "$ref" not in node:
                return node
            node = self.lookup(node["$ref"]) | {key: node[key] for key in node if key != "$ref"}
        raise Unusable(_("Its references lead in a circle."))

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK:
            raise Unusable(_("The document expands to too much. Name fewer operations with steward openapi."))
