import sys
from textwrap import dedent

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission
from django.core import checks
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.db import models
from django.test import override_settings

from tests.tools.test_validation import Shaped
from tools import registry, tool
from tools.models import ToolGroup, ToolPolicy
from tools.testing import call_tool

HEADER = """
from tools import Tool, tool

class Base(Tool):
    def execute(self, args, context):
        return 1

def definition(name):
    return lambda self: {"type": "function", "function": {"name": name, "description": "Some."}}
"""


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_tools", {"calculate": registry.code_tools()["calculate"]})
    monkeypatch.setattr(registry, "_fallbacks", {})


@pytest.fixture
def start_with(tmp_path, monkeypatch):
    """Start an app made of these files, and return the names of the tools then registered."""

    def start(files):
        for name, text in {"__init__.py": "", **files}.items():
            path = tmp_path / "depot" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(HEADER + dedent(text))
        monkeypatch.syspath_prepend(tmp_path)
        with override_settings(INSTALLED_APPS=["tools", "depot"]):
            return set(registry.code_tools()) - {"calculate", "current_time"}

    yield start
    for name in [name for name in sys.modules if name.partition(".")[0] == "depot"]:
        del sys.modules[name]


def made(name, **options):
    def function():
        """Some."""

    return tool(name=name, **{"effect": "read", **options})(function)


def test_tools_defined_or_imported_in_ai_tools_are_registered(start_with):
    files = {
        "elsewhere.py": """
            imported = tool(effect="read", name="imported")(lambda: 1)
            unused = tool(effect="read", name="unused")(lambda: 1)
        """,
        "ai_tools/__init__.py": "from depot.elsewhere import imported",
        "ai_tools/stock.py": """
            from depot.elsewhere import imported as again

            class Stock(Base):
                effect = "write"
                approval = lambda args: "staff" if args["n"] > 1 else "none"
                get_definition = definition("stock")

            class Configured(Stock):
                def __init__(self, name):
                    self.name = name

            north = Configured("north")
        """,
    }
    assert start_with(files) == {"imported", "stock", "north"}
    assert registry.code_tools()["stock"].approval_for({"n": 2}) == "staff"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('effect = "read"; get_definition = definition("calculate")', r"Calculate and depot\.ai_tools\.Mine"),
        ('get_definition = definition("mine")', "Mine declares no effect"),
        ('effect = "read"; get_definition = lambda self: {"name": "mine"}', "get_definition"),
    ],
)
def test_a_clash_or_an_unusable_tool_stops_start_up(start_with, body, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        start_with({"ai_tools.py": f"class Mine(Base): {body}"})


def test_a_tool_from_elsewhere_is_there_only_while_registered(db):
    registry.register(made("mine"))
    assert call_tool("mine")["status"] == "success"
    registry.unregister("mine")
    with pytest.raises(LookupError, match="calculate"):
        call_tool("mine")


def test_call_tool_checks_the_permission(owner, outsider):
    owner.user_permissions.add(Permission.objects.get(codename="view_group"))
    guarded = made("guarded", permission="auth.view_group")
    statuses = [call_tool(guarded, {}, user=user)["status"] for user in (owner, outsider, None)]
    assert statuses == ["success", "error", "error"]


def test_code_tools_are_found_in_one_query(db, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert list(registry.find(["calculate"])) == ["calculate"]


def test_a_policy_tightens_a_copy_and_never_loosens(db):
    refund = made("refund", approval=lambda args: "staff" if args.get("big") else "none")
    ToolPolicy.objects.create(tool="refund", approval="user")
    tightened = registry.with_policies([refund])["refund"]
    assert [tightened.approval_for({}), tightened.approval_for({"big": True})] == ["user", "staff"]
    assert refund.approval_for({}) == "none"
    assert call_tool(tightened)["status"] == "success"


def test_a_disabled_tool_is_left_out(db):
    ToolPolicy.objects.create(tool="calculate", enabled=False)
    assert registry.find(["calculate"]) == registry.all_tools() == {}
    assert list(registry.all_tools(include_disabled=True)) == ["calculate"]


def test_sources_add_tools_but_code_wins_and_a_broken_one_is_skipped(db, monkeypatch):
    def source(name, load):
        meta = type("Meta", (), {"abstract": True})
        bases = registry.ToolSource, models.Model
        return type(name, bases, {"__module__": "tools.models", "Meta": meta, "load_tools": load})

    sources = [
        source("Broken", lambda active: 1 / 0),
        source("Good", lambda active: map(made, ["z", "calculate", "a"])),
    ]
    with monkeypatch.context() as patch:
        patch.setattr(apps, "get_models", lambda: sources)
        assert list(registry.all_tools()) == ["a", "calculate", "z"]
        found = registry.find(["z", "missing", "calculate"])
    assert list(found) == ["z", "calculate"]
    assert found["calculate"] is registry.code_tools()["calculate"]


def test_a_group_holds_a_list_of_names(db):
    ToolGroup(name="maths", tools=["calculate"]).full_clean()
    with pytest.raises(ValidationError, match="list of tool names"):
        ToolGroup(name="maths", tools="calculate").full_clean()


@pytest.mark.parametrize(
    ("faulty", "codes"),
    [
        (made("fine", permission=["shop.view_order"], approval="user", timeout=5), []),
        (made("no spaces"), ["E001"]),
        (Shaped(), ["E002"]),
        (Shaped(a={"type": "text"}), ["E002", "E003"]),
        (Shaped(a={"$ref": "#/$defs/missing"}), ["E002", "E003"]),
        (made("a", approval="admin"), ["E004"]),
        (made("a", sensitive=["pin"]), ["E005"]),
        (made("a", permission="view_order"), ["E006"]),
        (made("a", approver_permission="refund"), ["E006"]),
        (made("a", timeout=-1), ["E007"]),
        (made("a", outbound=True), []),
        (made("a", outbound=["url"]), ["E008"]),
        (made("a", effect="write", outbound=True), ["E008"]),
    ],
)
def test_system_checks_flag_a_faulty_tool(faulty, codes):
    registry.register(faulty)
    found = [each for each in checks.run_checks(tags=["steward"]) if each.id.startswith("steward_tools.")]
    assert [each.id.partition(".")[2] for each in found] == codes
    assert all(each.hint for each in found)
