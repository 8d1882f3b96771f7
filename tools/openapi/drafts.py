"""What a document says that a tool should be, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from tools.models.remote_sources import SECRET_FIELDS
from tools.openapi.errors import Unusable


@dataclass
class Draft:
    id: str
    route: str  # such as "GET /pets/{id}"
    summary: str = ""
    problem: str = ""  # why it cannot work
    left_out: list[str] = field(default_factory=list)  # optional parts that a tool cannot send
    fields: dict[str, Any] = field(default_factory=dict)  # of an `HttpSource`
    headers: dict[str, str] = field(default_factory=dict)
    parameters: list[dict[str, Any]] = field(default_factory=list)  # the fields of each `HttpParameter`
    secrets: dict[str, str] = field(default_factory=dict)  # for each credential, the column that holds it

    def column_for(self, credential: str) -> str:
        if credential not in self.secrets and len(self.secrets) == len(SECRET_FIELDS):
            raise Unusable(_("It needs more than two credentials."))
        return self.secrets.get(credential) or self.secrets.setdefault(
            credential, SECRET_FIELDS[len(self.secrets)]
        )
