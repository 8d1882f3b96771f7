import json
from decimal import Decimal
from pathlib import Path

import pytest
import yaml
from django.core.management import CommandError, call_command
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agents.models import Agent, Budget, MasterPrompt, Preset, Provider, Tone
from agents.models.version import Version
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tools import secrets
from tools.models.http_sources import HttpParameter, HttpSource

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

SAMPLE = Path(__file__).with_name("site.yaml")
TEXT = SAMPLE.read_text(encoding="utf-8")


def load(text, **options):
    return import_configuration(text.encode(), **options)


def exported_after(data):
    with transaction.atomic():
        import_configuration(data)
        text = export_configuration()
        transaction.set_rollback(True)
    return text


def test_a_providers_limit_is_in_the_file_and_what_was_learnt_of_it_is_not():
    load("version: 1\nproviders: [{name: rules, kind: demo, max_concurrent: 20}]")
    Provider.objects.update(strain={"model": {"limit": 3}})
    [provider] = yaml.safe_load(export_configuration())["providers"]
    assert (provider["max_concurrent"], "strain" in provider) == (20, False)


def test_entries_refer_to_each_other_in_any_order():
    changes = load(TEXT)

    support = Agent.objects.get(name="support")
    assert (support.preset.model, support.preset.fallback.key, support.tone.key) == ("1.10", "slow", "brief")
    assert support.delegates == ["billing"]
    assert support.allowed_tools == ["calculate", "track_parcel", "search_goods", "crm__find"]
    assert support.groups.get().name == "Managers"
    active = Preset.objects.get(active=True)
    assert (active.input_price, active.parameters) == (Decimal("0.15"), {"temperature": 0.2, "min_p": 1e-5})
    assert Budget.objects.get(agent="support").cost == 5
    assert {"Changed the master prompt", "Created agent support", "Created preset fast"} <= set(changes)


def test_an_export_builds_the_same_site_elsewhere():
    text = exported_after(TEXT.encode())

    assert exported_after(text.encode()) == text
    assert "emoji: 👩‍🚀\n" in text
    assert "system_prompt: |-\n      Be kind.\n\n      Be brief.\n" in text
    assert "max_turns" not in text


def test_a_second_import_changes_nothing_and_adds_no_version():
    load(TEXT)
    versions = Version.objects.count()

    assert load(TEXT) == load(export_configuration()) == []
    assert Version.objects.count() == versions > 0
    assert Agent.objects.get(name="support").version == Version.latest_number("support")


def test_an_export_restores_a_changed_site_and_deletes_no_entry():
    load(TEXT)
    saved = export_configuration()
    Agent.objects.filter(name="support").update(max_turns=3, delegates=[])
    Preset.objects.filter(key="slow").update(vision=False)
    HttpParameter.objects.get(name="number").delete()
    HttpParameter.objects.create(source=HttpSource.objects.get(), name="extra")
    Tone.objects.create(key="new", label="New", prompt="Added later.")

    assert load(saved) == [
        "Changed preset slow: vision",
        "Changed HTTP tool track_parcel: parameters",
        "Changed agent support: max_turns, delegates",
    ]
    Tone.objects.get(key="new").delete()
    assert export_configuration() == saved


def test_activating_a_preset_reports_the_one_that_it_replaces():
    load(TEXT)
    changes = load("presets: [{key: third, provider: local, model: m, active: true}]")
    assert changes == ["Changed preset slow: active", "Created preset third"]
    assert MasterPrompt.current().startswith("Never")


def test_two_budgets_on_one_target_stay_two():
    text = "budgets: [{scope: site, cost: 5}, {scope: site, tokens: 9}]"
    load(text)
    assert load(text) == []
    assert Budget.objects.count() == 2


def test_a_key_is_encrypted_never_exported_and_kept_until_the_address_changes():
    entry = "providers: [{name: p, base_url: 'https://%s.example.com/v1' %s}]"
    load(entry % ("a", ", api_key: sk-first"))
    assert load(entry % ("a", ", api_key: sk-first")) == load(entry % ("a", "")) == []
    assert load(entry % ("a", ", api_key: sk-second")) == ["Changed provider p: api_key"]
    token = Provider.objects.get().encrypted_key
    assert secrets.decrypt(token) == "sk-second"
    assert "api_key" not in export_configuration()
    assert token not in export_configuration()

    assert load(entry % ("b", ""))[1].startswith("Cleared the api_key of provider p")
    assert Provider.objects.get().encrypted_key == ""


def test_a_sources_secret_is_cleared_with_its_address():
    load(TEXT.replace("    method: GET", "    method: GET\n    secret: token"))
    assert load(TEXT) == []
    assert "Cleared the secret of HTTP tool track_parcel" in load(TEXT.replace("parcels.", "other."))[1]
    assert HttpSource.objects.get().secret == ""


def test_files_are_read_as_editors_save_them():
    expected = exported_after(TEXT.encode())
    as_json = json.dumps(yaml.safe_load(expected), indent="\t")
    windows = TEXT.replace("\n", "\r\n")
    for data in (windows.encode("utf-8-sig"), windows.encode("utf-16"), as_json.encode("utf-16")):
        assert exported_after(data) == expected


def test_anchors_and_merges_work():
    load("tones:\n- &a {key: a, label: A, prompt: Hello}\n- {<<: *a, key: b}")
    assert Tone.objects.get(key="b").prompt == "Hello"


PIECES = [
    *" \t\n:#-'\"|{\\\x85\u2028\ufeff\x1b\xa0é🛟a1",
    "no",
    "1e5",
    "null",
    "---",
    "2024-01-02",
    "<<",
    "=",
]


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
def test_any_text_comes_back_the_same(text):
    provider = Provider.objects.get_or_create(name="demo", kind="demo")[0]
    Preset.objects.update_or_create(
        key="p", provider=provider, defaults={"model": text, "parameters": {text: [text]}}
    )
    saved = export_configuration()
    Preset.objects.all().delete()

    load(saved)

    assert Preset.objects.values_list("model", "parameters").get() == (text, {text: [text]})


def test_the_commands_rehearse_import_and_export(tmp_path, capsys, monkeypatch):
    call_command("steward", "import", str(SAMPLE), "--dry-run")
    assert "Created agent support" in capsys.readouterr().out
    assert not Agent.objects.exists()

    with SAMPLE.open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        call_command("steward", "import", "-")
    call_command("steward", "export", str(tmp_path / "out.yaml"))
    capsys.readouterr()
    call_command("steward", "export")
    assert capsys.readouterr().out == (tmp_path / "out.yaml").read_text(encoding="utf-8")
    assert Agent.objects.count() == 2

    with pytest.raises(CommandError, match=r"Cannot read .*No such file"):
        call_command("steward", "import", str(tmp_path / "missing.yaml"))
