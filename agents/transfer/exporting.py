"""The configuration as YAML that reads well and changes little from one export to the next."""

import re
import sys
from decimal import Decimal
from typing import Any

import yaml
from django.db.models import Model

from agents.models import MasterPrompt
from agents.transfer import values
from agents.transfer.document import NUMBER
from agents.transfer.sections import VERSION, Section, sections


def export_configuration() -> str:
    # The master prompt is written even when empty, since a file without it leaves the site's alone.
    document: dict[str, Any] = {"version": VERSION, "master_prompt": master_prompt()}
    for section in sections():
        entries = [entry_of(section, row) for row in section.rows().filter(section.exported).distinct()]
        if entries:
            document[section.name] = [_brief(section, each) for each in sorted(entries, key=section.identity)]
    return yaml.dump(document, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=sys.maxsize)


def master_prompt() -> str:
    return MasterPrompt.current().replace("\r\n", "\n")


def entry_of(section: Section, row: Model) -> dict[str, Any]:
    """Every value of a row, defaults included, and no secret."""
    entry = {name: values.write(field, row) for name, field in section.fields.items()}
    for child in section.children:
        entry[child.name] = [entry_of(child, each) for each in getattr(row, child.name).all()]
    return entry


def _brief(section: Section, entry: dict[str, Any]) -> dict[str, Any]:
    brief = {
        name: entry[name] for name, each in section.fields.items() if entry[name] != values.default(each)
    }
    for child in section.children:
        if entry[child.name]:
            brief[child.name] = [_brief(child, each) for each in entry[child.name]]
    return brief


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def analyze_scalar(self, scalar: str) -> Any:
        """PyYAML gives up on a block over one tab or trailing space, though it reads them back well."""
        analysis = super().analyze_scalar(scalar)
        analysis.allow_block = not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]", scalar)
        return analysis

    def represent_text(self, text: str) -> yaml.Node:
        style = "|" if "\n" in text else None
        if NUMBER.match(text) or re.search("[\x85\u2028\u2029]", text):
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_decimal(self, number: Decimal) -> yaml.Node:
        return self.represent_scalar("tag:yaml.org,2002:float", str(number))


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(Decimal, _Dumper.represent_decimal)
