"""A document that is a zip archive of XML parts. A missing part reads as empty, as in Office."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from agents.documents.errors import damaged, unpacks_too_large

_PARSING = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}
_MEDIA = re.compile(r"(?i)\.(png|jpe?g|gif|tiff?|bmp|[ew]mf|mp[34]|m4[av]|mov|wav|wmv)$")


def tag(element: Any) -> str:
    """Without its namespace: strict and transitional documents use different ones."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str = "val") -> str:
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), "")


def find(element: Any, *path: str) -> Any:
    return None if element is None else element.find("/".join("{*}" + name for name in path))


def setting(element: Any, *path: str) -> str:
    return attribute(find(element, *path))


def is_on(element: Any) -> bool:
    """For a switch, which is on by being there, unless its value says otherwise."""
    return element is not None and attribute(element) not in ("0", "false", "off", "none")


def index(parent: Any, name: str, key: str) -> dict[str, Any]:
    return {} if parent is None else {attribute(item, key): item for item in parent.iterfind("{*}" + name)}


def link_id(element: Any) -> str:
    """The `r:id`, beside which an element may have an `id` of its own."""
    return next((value for key, value in element.items() if key.endswith("}id")), "")


class Link(NamedTuple):
    kind: str
    target: str  # a part, or an address outside the file


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._members = {_key(member.filename): member for member in self._archive.infolist()}

    def check(self, max_unpacked_bytes: int) -> None:
        parts = [member for name, member in self._members.items() if not _MEDIA.search(name)]
        if sum(member.file_size for member in parts) > max_unpacked_bytes:
            raise unpacks_too_large(max_unpacked_bytes)
        if not all(map(self._is_sound, parts)):
            raise damaged()

    def _is_sound(self, member: zipfile.ZipInfo) -> bool:
        """False for a member that understates its size."""
        stated = member.file_size
        member.file_size += 1
        with self._archive.open(member) as content:
            return sum(map(len, iter(lambda: content.read(1 << 20), b""))) == stated

    def read(self, part: str) -> bytes:
        member = self._members.get(_key(part))
        return self._archive.read(member) if member else b""

    def xml(self, part: str) -> Any:
        content = self.read(part).lstrip()
        return etree.fromstring(content, etree.XMLParser(**_PARSING)) if content else None

    def stream(self, part: str, *names: str) -> Iterator[Any]:
        """The elements of these names, each of which is forgotten when the next is asked for."""
        content = io.BytesIO(self.read(part).lstrip())
        for _, element in etree.iterparse(content, tag=["{*}" + name for name in names], **_PARSING):
            yield element
            element.clear()
            if (previous := element.getprevious()) is not None:
                element.getparent().remove(previous)

    def links(self, part: str) -> dict[str, Link]:
        folder, name = posixpath.split(part)
        listed = index(self.xml(posixpath.join(folder, "_rels", f"{name}.rels")), "Relationship", "Id")
        links = {}
        for key, item in listed.items():
            target = item.get("Target", "")
            inside = item.get("TargetMode") != "External"
            links[key] = Link(
                item.get("Type", "").rpartition("/")[2], beside(part, target) if inside else target
            )
        return links

    def related(self, part: str, kind: str) -> list[str]:
        return [link.target for link in self.links(part).values() if link.kind == kind]

    def related_xml(self, part: str, kind: str) -> Any:
        return next(map(self.xml, self.related(part, kind)), None)

    def main(self) -> str:
        return next(iter(self.related("", "officeDocument")), "")

    def main_tag(self) -> str:
        """The name of the main part's root element, which says what kind of document this is."""
        if not self.main().lower().endswith(".xml"):
            return ""
        with self._archive.open(self._members[_key(self.main())]) as content:
            root = re.search(rb"<(?:[\w.-]+:)?(\w+)[\s>/]", content.read(4096).replace(b"\0", b""))
        return root[1].decode() if root else ""

    def rewritten(self, parts: dict[str, Any]) -> bytes:
        """The archive with these XML trees in place of its own, and with its pictures emptied."""
        changed = {_key(part): etree.tostring(tree, encoding="utf-8") for part, tree in parts.items()}
        result = io.BytesIO()
        with zipfile.ZipFile(result, "w") as archive:
            for key, member in self._members.items():
                content = b"" if _MEDIA.search(key) else changed.get(key) or self.read(key)
                archive.writestr(member.filename.replace("\\", "/"), content)
        return result.getvalue()


def beside(part: str, target: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(part), target)).lstrip("/")


def _key(part: str) -> str:
    # Office finds a part whatever its case, and whichever way its slashes lean.
    return unquote(part).replace("\\", "/").lstrip("/").lower()
