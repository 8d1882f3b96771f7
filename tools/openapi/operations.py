"""Lists a document's operations, each as the draft of a tool or with the reason why it cannot be one."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import urljoin

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from tools.openapi import swagger
from tools.openapi.arguments import Arguments
from tools.openapi.document import Document
from tools.openapi.drafts import Draft
from tools.openapi.errors import Refused, Unusable
from tools.openapi.schemas import Schemas, TooLarge
from tools.openapi.security import Security
from tools.plumbing import jsontext

logger = logging.getLogger("steward.tools")

MAX_OPERATIONS = 5000
MAX_DESCRIPTION_CHARS = 1000
METHODS = ("get", "post", "put", "patch", "delete")

_VARIABLE = re.compile(r"\{([^{}]*)\}")
# Any part of a document can have any shape, and these are how Python meets a wrong one.
_MALFORMED = (TypeError, AttributeError, LookupError, ValueError, RecursionError)

Node = dict[str, Any]


@dataclass
class Api:
    title: str
    base_url: str  # the one that was given in place of the document's
    drafts: list[Draft]

    def dumps(self) -> str:
        return jsontext.dumps(asdict(self))

    @classmethod
    def loads(cls, text: str) -> "Api":
        data = jsontext.loads(text)
        return cls(**data | {"drafts": [Draft(**each) for each in data["drafts"]]})


def describe(data: Node, *, base_url: str = "", address: str = "", only: Collection[str] = ()) -> Api:
    """`address` is where the document came from. With `only`, the other operations are merely named."""
    document, drafts = Document(data), []
    for draft, path, item, operation in _named(list(_listed(document))):
        if not draft.problem and (not only or draft.id in only):
            try:
                draft = _drafted(document, draft, path, item, operation, (base_url, address))
            except Unusable as error:
                draft.problem = str(error)
            except _MALFORMED:
                logger.debug("The operation %r could not be read.", draft.id, exc_info=True)
                draft.problem = _("It is not written as OpenAPI requires. Check it with a validator.")
        drafts.append(draft)
    if not drafts:
        raise Refused(_("The document has no operations under “paths”."))
    title = data["info"].get("title") if isinstance(data.get("info"), dict) else ""
    # Through JSON, which drops the characters that a database cannot hold.
    return Api.loads(Api(_short(title, 200), base_url, drafts).dumps())


def _listed(document: Document) -> Iterator[tuple[Draft, str, Node, Node]]:
    paths, count = document.data.get("paths"), 0
    for path, item in paths.items() if isinstance(paths, dict) else ():
        if path.startswith("x-"):
            continue
        try:
            item = document.follow(item)
            found = [
                (key, item[key]) for key in item if key.lower() in (*METHODS, "head", "options", "trace")
            ]
        except (Unusable, *_MALFORMED) as error:
            reason = str(error) if isinstance(error, Unusable) else _("This path has no operations.")
            found = []
            yield Draft(_slug(path), path[:2000], problem=reason), path, {}, {}
        if (count := count + (len(found) or 1)) > MAX_OPERATIONS:
            raise Refused(_("The document has more than %d operations. Split it.") % MAX_OPERATIONS)
        for method, operation in found:
            written = operation if isinstance(operation, dict) else {}
            draft = Draft(_short(written.get("operationId"), 300), f"{method.upper()} {path[:2000]}")
            draft.summary = _short(written.get("summary") or written.get("description"), 140)
            if method.lower() not in METHODS:
                draft.problem = _("A tool cannot make a %s request.") % method.upper()
            yield draft, path, item, operation


def _named(listed: list[tuple[Draft, str, Node, Node]]) -> list[tuple[Draft, str, Node, Node]]:
    """An id that is missing or repeated is made from the route, so that it does not depend on the order."""
    for draft, *_rest in listed:
        draft.id = draft.id or _slug(draft.route)
    counts = Counter(draft.id for draft, *_rest in listed)
    for draft, *_rest in listed:
        if counts[draft.id] > 1:
            draft.id += f"_{jsontext.digest(draft.route)[:6]}"
    return listed


def _drafted(
    document: Document, named: Draft, path: str, item: Node, operation: Node, base: tuple[str, str]
) -> Draft:
    written = [
        document.follow(each) for each in [*item.get("parameters", []), *operation.get("parameters", [])]
    ]
    parameters = list({(each["in"], str(each["name"])): each for each in written}.values())
    if document.is_swagger:
        operation, parameters = swagger.upgrade(document.data, operation, parameters)
    server = base[0] or _server(
        operation.get("servers") or item.get("servers") or document.data.get("servers"), base[1]
    )
    texts = (_short(operation.get(key), MAX_DESCRIPTION_CHARS) for key in ("summary", "description"))
    description = "\n\n".join(filter(None, dict.fromkeys(texts))) or named.route
    if operation.get("deprecated") is True:
        description = f"Deprecated. {description}"

    def attempt(shared: bool) -> Draft:
        fields = {"method": named.route.split()[0], "description": description}
        draft = replace(
            named, fields=fields, headers={}, parameters=[], secrets={}, replaceable=[], left_out=[]
        )
        arguments = Arguments(draft, Schemas(document, shared), security := Security(document))
        keys = security.apply(operation, draft)
        given = {(each["in"], str(each["name"])): each for each in [*parameters, *keys]}
        names = {
            name: arguments.add_parameter(given.get(("path", name), {"name": name, "in": "path"}))
            for name in dict.fromkeys(_VARIABLE.findall(path))
        }
        # Some documents add a fragment to tell two operations of one path apart.
        filled = _VARIABLE.sub(lambda found: f"{{{names[found[1]]}}}", path.partition("#")[0])
        fields["url"] = f"{server.rstrip('/')}/{filled.removeprefix('/')}".replace(" ", "%20")
        for each in given.values():
            if each["in"] != "path":
                arguments.add_parameter(each)
        if operation.get("requestBody"):
            arguments.add_body(document.follow(operation["requestBody"]))
        return draft

    try:
        return attempt(shared=False)
    except TooLarge:
        return attempt(shared=True)


def _server(servers: Any, address: str) -> str:
    server: Node = servers[0] if servers else {"url": "/"}
    defaults = {name: str(each["default"]) for name, each in server.get("variables", {}).items()}
    url = urljoin(address, _VARIABLE.sub(lambda found: defaults.get(found[1], found[0]), server["url"]))
    if not re.fullmatch(r"(?i)https?://[^{}]+", url):
        raise Unusable(_("The document does not give the server's full address. Give a base URL."))
    return url


def _slug(route: str) -> str:
    return re.sub(r"[\W_]+", "_", route.lower()).strip("_")[:300]


def _short(text: Any, length: int) -> str:
    plain = str(text)[: 2 * length] if isinstance(text, str | int) else ""
    return Truncator(jsontext.tidy_text(plain)).chars(length)
