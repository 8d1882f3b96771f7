"""The lookup `steward_icontains`: like `icontains`, but it ignores the case of every letter."""

import re
from typing import Any

from django.db.models.lookups import IContains, IRegex


class ContainsInAnyCase(IContains):
    """SQLite knows the case of ASCII letters only, and so does PostgreSQL in the C locale."""

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        if not isinstance(self.rhs, str) or self.rhs.isascii():
            return self.as_sql(compiler, connection)  # LIKE is quicker
        return compiler.compile(IRegex(self.lhs, "".join(map(_in_any_case, self.rhs))))

    as_postgresql = as_sqlite


def _in_any_case(letter: str) -> str:
    forms = {letter, letter.lower(), letter.upper(), letter.upper().lower()}
    return (
        f"[{''.join(sorted(form for form in forms if len(form) == 1))}]"
        if len(forms) > 1
        else re.escape(letter)
    )
