import pytest

import agents
from agents.models import Agent, Preset, Provider, Tone
from agents.services.site.setup import prepare_site

pytestmark = pytest.mark.django_db


def active():
    preset = Preset.objects.get(active=True)
    return preset.provider.kind, preset.provider.base_url, preset.model


def test_a_new_site_answers_with_the_demo_and_says_what_it_is(owner):
    assert "not an AI model" in prepare_site()[0]
    run = agents.run("assistant", "What is 15% of 2,450,000, plus 350,000?", user=owner)
    assert ("717500" in run.answer, run.steps.filter(key="calculate").count(), run.cost) == (True, 2, 0)
    assert Tone.objects.count() == 4


def test_the_environment_takes_over_on_a_later_start_and_its_key_is_not_stored(monkeypatch):
    prepare_site()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    prepare_site()
    assert active() == ("openai", "", "gpt-5-mini")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("OPENAI_MODEL", "local")
    assert prepare_site() == ["Model: local, from the provider environment"]
    assert active() == ("compatible", "http://127.0.0.1:9/v1", "local")
    assert "sk-secret" not in str(Provider.objects.values())


def test_later_starts_leave_the_choices_of_staff_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    prepare_site()
    Preset.objects.create(key="mine", provider=Provider.objects.get(), model="chosen", active=True)
    Agent.objects.all().delete()
    prepare_site()
    assert (active()[2], Agent.objects.count()) == ("chosen", 0)


def test_a_malformed_address_is_reported(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost:8080")
    assert "OPENAI_BASE_URL is ignored" in prepare_site()[0]
    assert active()[0] == "demo"
