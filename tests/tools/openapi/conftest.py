import io
import json
from pathlib import Path

import pytest
from django.core.management import call_command

from tools.openapi import reading

DEPOT = Path(__file__).with_name("depot.yaml")


@pytest.fixture
def depot():
    return reading.parse(DEPOT.read_bytes())


@pytest.fixture
def run(db, tmp_path, monkeypatch):
    """Imports a document as `depot` by the command, and returns what that printed."""
    monkeypatch.setenv("KEY", "k-123")
    monkeypatch.setenv("LOGIN", "ann:pw")

    def run(document, *options, audience="anyone"):
        if isinstance(document, dict):
            (tmp_path / "api.json").write_text(json.dumps(document))
            document = tmp_path / "api.json"
        out = io.StringIO()
        access = ["--audience", audience] if audience else []
        call_command("steward", "openapi", "depot", str(document), *access, *options, stdout=out)
        return out.getvalue()

    return run
