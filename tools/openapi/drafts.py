"""What a document says that a tool should be, as plain data."""

from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.translation import gettext as _

from tools.models.remote_sources import SECRET_FIELDS
from tools.openapi.errors import Unusable
from tools.sources.templates import placeholders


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
    replaceable: list[str] = field(default_factory=list)  # the credentials that a token makes needless

    def column_for(self, credential: str) -> str:
        if credential not in self.secrets and len(self.secrets) == len(SECRET_FIELDS):
            raise Unusable(_("It needs more than two credentials."))
        return self.secrets.get(credential) or self.secrets.setdefault(
            credential, SECRET_FIELDS[len(self.secrets)]
        )

    def signed_in(self) -> "Draft":
        """For a tool that has a sign-in, so that it does not send the site's key beside a user's token."""
        columns = {self.secrets[key] for key in self.replaceable}
        return replace(
            self,
            headers={name: text for name, text in self.headers.items() if not placeholders(text) & columns},
            parameters=[each for each in self.parameters if each.get("filled_by") not in columns],
            secrets={key: column for key, column in self.secrets.items() if column not in columns},
        )
