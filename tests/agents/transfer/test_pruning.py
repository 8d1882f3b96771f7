import io
import sys

import pytest
import yaml
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command

from agents.models import Agent, Budget, Preset, Tone
from agents.models.version import Version
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.configuration.providers import activate_preset
from agents.transfer.document import BadFile
from agents.transfer.exporting import export_configuration
from tests.agents.transfer.test_round_trip import TEXT, load

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


@pytest.fixture
def site():
    load(TEXT)
    activate_preset(Actor(SITE), Preset.objects.get(key="fast"))
    return yaml.safe_load(export_configuration())


def test_a_site_becomes_the_file_but_keeps_its_groups_and_versions(site):
    assert load(yaml.dump(site), prune=True) == []
    small = """
        providers: [{name: rules, kind: demo}]
        presets: [{key: rules, provider: rules, model: demo, active: true}]
    """
    listed = load(small, prune=True, dry_run=True)
    assert yaml.safe_load(export_configuration()) == site
    assert {"Removed agent support", "Removed provider local", "Removed budget agent support day"} < {*listed}
    assert load(small, prune=True) == listed
    assert set(yaml.safe_load(export_configuration())) == {"version", "master_prompt", "providers", "presets"}
    assert Group.objects.filter(name="Managers").exists()
    assert Version.objects.filter(subject="support").exists()


def test_what_no_export_holds_stays(site):
    default = Budget.objects.create(scope="visitors", period="day", tokens=5, is_default=True)
    del site["budgets"]
    assert len(load(yaml.dump(site), prune=True)) == 2
    assert list(Budget.objects.all()) == [default]


@pytest.mark.parametrize(
    ("section", "entry", "reason"),
    [
        ("providers", "local", "The provider local cannot be removed. It is used by the preset"),
        ("presets", "slow", "The preset fast needs something that the file leaves out."),
        ("presets", "fast", "The preset fast cannot be removed. It is the active preset."),
        ("tones", "brief", "The tone brief cannot be removed. It is used by the agent"),
        ("agents", "billing", "The agent billing cannot be removed. It is used by the agent support."),
        ("tool_groups", "clock", "The tool group clock cannot be removed. It is used by the agent"),
        ("http_tools", "track_parcel", "The tool track_parcel cannot be removed. It is used by the agent"),
    ],
)
def test_nothing_goes_that_the_rest_needs(site, section, entry, reason):
    rest = [each for each in site[section] if entry not in (each.get("name"), each.get("key"))]
    with pytest.raises(BadFile) as refusal:
        load(yaml.dump(site | {section: rest, "master_prompt": "Changed"}), prune=True)
    assert reason in str(refusal.value)
    assert yaml.safe_load(export_configuration()) == site


class Terminal(io.StringIO):
    meanwhile = None

    def isatty(self):
        return True

    def readline(self):
        if self.meanwhile:
            self.meanwhile()
        return super().readline()


def test_the_command_lists_and_asks_first_and_removes_only_what_it_listed(site, tmp_path, monkeypatch):
    (file := tmp_path / "site.yaml").write_text(yaml.dump(site))
    load("agents: [{name: extra}]")

    def command(stdin, *flags):
        monkeypatch.setattr(sys, "stdin", stdin)
        call_command("steward", "import", str(file), *flags, stdout=out)

    out, late = io.StringIO(), Terminal("y\n")
    late.meanwhile = lambda: Tone.objects.create(key="late", label="Late", prompt="Late.")
    command(io.StringIO())
    for stdin, message in [
        (io.StringIO("y\n"), "add --yes"),
        (Terminal("\n"), "Nothing was imported"),
        (late, "added to the site meanwhile"),
    ]:
        with pytest.raises(CommandError, match=message):
            command(stdin, "--prune")
        assert Agent.objects.filter(name="extra").exists()
    assert out.getvalue().count("would be removed:\n  agent extra\n") == 3

    command(Terminal("y\n"), "--prune")
    assert yaml.safe_load(export_configuration()) == site
    load("agents: [{name: extra}]")
    command(io.StringIO(), "--prune", "--yes")
    assert yaml.safe_load(export_configuration()) == site
