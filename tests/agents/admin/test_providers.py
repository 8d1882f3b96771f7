import re

import pytest
from django.contrib.admin.models import LogEntry
from django.views.debug import ExceptionReporter

from agents.models import Agent, Preset, Provider
from agents.providers import KINDS
from tests.support.editor_fixtures import permit
from tests.support.model_server import ModelServer, call, fail
from tools import secrets

PROVIDERS, PRESETS = "/admin/steward/provider/", "/admin/steward/preset/"
KEY = "sk-very-secret-0123456789"
FORM = {"name": "main", "kind": "compatible", "base_url": "https://a.example.com/v1"}


@pytest.fixture
def preset(db):
    return Preset.objects.create(key="fast", provider=Provider.objects.create(**FORM), model="test-model")


def post(client, url, **values):
    return client.post(url, values, follow=True).text


def change(client, preset, **values):
    form = {"key": preset.key, "provider": preset.provider_id, "model": preset.model, "context_window": 9000}
    return post(client, f"{PRESETS}{preset.pk}/change/", **form | values)


def test_a_key_is_stored_encrypted_and_never_shown(boss):
    refused = post(boss, f"{PROVIDERS}add/", **FORM | {"name": ""}, api_key=KEY)
    saved = post(boss, f"{PROVIDERS}add/", **FORM, api_key=f" {KEY}\n", _continue=1)

    token = Provider.objects.get().encrypted_key
    assert secrets.decrypt(token) == KEY
    assert "Enter the key again" in refused
    for text in (refused, saved, str(LogEntry.objects.values())):
        assert KEY not in text
        assert token not in text


def test_calls_at_once_can_be_limited_but_not_to_none(boss):
    assert "greater than or equal to 1" in post(boss, f"{PROVIDERS}add/", **FORM, max_concurrent=0)
    post(boss, f"{PROVIDERS}add/", **FORM, max_concurrent=20)
    assert Provider.objects.get().max_concurrent == 20


def test_an_error_report_leaves_the_key_out(boss, monkeypatch):
    monkeypatch.setattr(Provider, "save", lambda self: 1 / 0)
    boss.raise_request_exception = False
    response = boss.post(f"{PROVIDERS}add/", FORM | {"api_key": KEY})

    report = ExceptionReporter(response.wsgi_request, *response.exc_info).get_traceback_html()
    assert "ZeroDivisionError" in report
    assert KEY not in report


def test_a_key_stays_until_it_is_removed_or_the_address_changes(boss, preset):
    url = f"{PROVIDERS}{preset.provider_id}/change/"

    def stored_after(**values):
        page = post(boss, url, **FORM | values)
        return secrets.decrypt(Provider.objects.get().encrypted_key), "stored key was cleared" in page

    assert stored_after(api_key=KEY) == stored_after() == (KEY, False)
    assert stored_after(base_url="https://b.example.com/v1") == ("", True)
    assert stored_after(api_key="new") == ("new", False)
    assert stored_after(remove_key="on") == ("", False)


def test_only_a_superuser_names_a_variable_or_moves_it(client, staff, preset):
    client.force_login(permit(staff, "change_provider"))
    url = f"{PROVIDERS}{preset.provider_id}/change/"

    post(client, url, **FORM, api_key_env="SECRET_KEY")
    assert Provider.objects.get().api_key_env == ""

    Provider.objects.update(api_key_env="MODEL_KEY")
    for moved in ({"base_url": "https://b.example.com/v1"}, {"base_url": "", "kind": "groq"}):
        assert "only a superuser can change where it goes" in post(client, url, **FORM | moved)
    assert Provider.objects.get().address == FORM["base_url"]


def test_the_connection_test_lists_models_calls_a_tool_and_explains_failures(transactional_db, boss):
    with ModelServer(key=KEY) as server:
        form = FORM | {"base_url": server.url, "_test": 1}
        server.script(call("add", a=17, b=25), call("add", a=17, b=25), fail(401, f"Bad key {KEY}"))
        page = post(boss, f"{PROVIDERS}add/", **form, api_key=KEY)
        assert "Models offered (1): test-model" in page
        assert "answered with a tool call" in page

        preset = Preset.objects.create(key="fast", provider=Provider.objects.get(), model="test-model")
        page = change(boss, preset, active="on", parameters='{"temperature": 0.3}', _test=1)
        assert "answered with a tool call" in page
        assert server.requests[1]["temperature"] == 0.3

        page = change(boss, preset, active="on", _test=1)
        assert "The test call to test-model failed" in page
        assert KEY not in page


def test_one_preset_stays_active(boss, preset):
    other = Preset.objects.create(key="other", provider=preset.provider, model="m")

    assert "One preset must be active" in change(boss, preset)
    assert "It is the active preset" in post(boss, f"{PRESETS}{preset.pk}/delete/", post="yes")
    assert "Select one preset" in post(
        boss, PRESETS, action="activate", _selected_action=[preset.pk, other.pk]
    )
    post(boss, PRESETS, action="activate", _selected_action=other.pk)
    assert Preset.objects.get(active=True) == other
    post(boss, f"{PRESETS}{preset.pk}/delete/", post="yes")
    assert Preset.objects.get() == other


def test_what_is_in_use_cannot_be_deleted(boss, preset):
    spare, used = (Preset.objects.create(key=key, provider=preset.provider, model="m") for key in "ab")
    Preset.objects.filter(pk=preset.pk).update(fallback=spare)
    Agent.objects.create(name="helper", preset=used)

    page = post(boss, PRESETS, action="delete_selected", _selected_action=spare.pk, post="yes")
    assert "It is the fallback of fast" in page
    assert "protected" in post(boss, f"{PRESETS}{used.pk}/delete/", post="yes")
    assert "protected" in post(boss, f"{PROVIDERS}{preset.provider_id}/delete/", post="yes")
    assert Preset.objects.count() == 3


def test_prices_are_the_presets_own_or_bundled_or_unknown(boss, preset):
    assert ">unknown<" in boss.get(PRESETS).text
    Provider.objects.update(kind="openai")
    page = change(boss, preset, active="on", model="gpt-4o", _continue=1)
    assert "$2.50 input, $1.25 cached input, $10.00 output" in page
    assert "$0.075 / $3.00" in change(boss, preset, active="on", input_price="0.075", output_price="3")


def test_the_demo_says_that_it_is_no_model_and_a_viewer_cannot_test(client, staff, preset):
    client.force_login(permit(staff, "view_provider", "view_preset"))
    assert "is not an AI model" not in client.get(PRESETS).text
    Provider.objects.update(kind="demo")

    for url in (PRESETS, f"{PRESETS}{preset.pk}/change/", f"{PROVIDERS}{preset.provider_id}/change/"):
        page = client.get(url).text
        assert "is not an AI model" in page
        assert 'name="_test"' not in page
    assert client.post(url, FORM | {"_test": 1}).status_code == 403


def test_claude_is_offered_first_and_its_connection_is_tested(transactional_db, boss):
    kinds = boss.get(f"{PROVIDERS}add/").context["adminform"].form.fields["kind"].choices
    assert next(name for name, _ in kinds if name) == "anthropic_messages"

    with ModelServer(flavour="anthropic_messages", key=KEY, models=["claude-a", "claude-b"]) as server:
        form = FORM | {"kind": "anthropic_messages", "base_url": server.url, "_test": 1}
        assert "(2): claude-a, claude-b" in post(boss, f"{PROVIDERS}add/", **form, api_key=KEY)

        preset = Preset.objects.create(key="claude", provider=Provider.objects.get(), model="claude-a")
        server.script(call("add", a=17, b=25))
        thinking = '{"thinking": {"type": "enabled", "budget_tokens": 8000}}'  # more than the test's cap
        assert "answered with a tool call" in change(boss, preset, active="on", parameters=thinking, _test=1)
        assert (server.paths, server.refusals) == (["/v1/messages"], [])


@pytest.mark.parametrize(
    "kind", [name for name, kind in KINDS.items() if not kind.base_url and name != "demo"]
)
def test_a_missing_address_gets_the_kinds_example_which_must_be_filled_in(boss, kind):
    example = KINDS[kind].example_url
    assert f"such as {example}." in post(boss, f"{PROVIDERS}add/", name="cloud", kind=kind)
    assert "with your own" in post(boss, f"{PROVIDERS}add/", name="cloud", kind=kind, base_url=example)
    assert not Provider.objects.exists()

    post(boss, f"{PROVIDERS}add/", name="cloud", kind=kind, base_url=re.sub("[A-Z]{4,}", "ours", example))
    assert Provider.objects.get().kind == kind
