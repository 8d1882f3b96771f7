"""What a new site starts with, and the model that its environment names."""

import os
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction

from agents.definitions import catalog, registry
from agents.models import Agent, MasterPrompt, Preset, Provider, Tone

FROM_ENVIRONMENT = "environment"
DEMO_MODEL = "rules"
DEFAULT_OPENAI_MODEL = "gpt-5-mini"

TONES = {
    "brief": "Answer in as few words as are needed. Leave out greetings and summaries.",
    "friendly": "Be warm and encouraging. Use everyday words and short sentences.",
    "formal": "Write politely and precisely, as in a business letter. Use no slang and no emoji.",
    "technical": "Write for an expert. Be exact, name your assumptions and give units.",
}

DEMO_NOTICE = (
    "No model is connected, so a rule-based demo answers. It is not an AI model.\n"
    "To connect one, set OPENAI_API_KEY, or OPENAI_BASE_URL and OPENAI_MODEL, and start again; or add a "
    "provider and a preset in the admin."
)


def demo_is_active() -> bool:
    return Preset.objects.filter(active=True, provider__kind="demo").exists()


@transaction.atomic
def prepare_site() -> list[str]:
    """Safe to call at every start. Returns what to tell whoever started the site."""
    lines = _connect_environment()
    if not Preset.objects.exists():
        provider, _ = Provider.objects.get_or_create(name="demo", defaults={"kind": "demo"})
        Preset.objects.create(key="demo", provider=provider, model=DEMO_MODEL, vision=False)
    # The master prompt's row marks the first start, so what staff delete later stays deleted.
    if MasterPrompt.objects.get_or_create(pk=1)[1]:
        _add_starter_content()
    active = Preset.objects.select_related("provider").filter(active=True).first()
    if active:
        named = f"Model: {active.model}, from the provider {active.provider.name}"
        lines.append(DEMO_NOTICE if active.provider.kind == "demo" else named)
    return lines + [f"Warning: the code agent {name} hides the admin's." for name in catalog.shadowed()]


def _add_starter_content() -> None:
    for key, prompt in TONES.items():
        Tone.objects.get_or_create(key=key, defaults={"label": key.title(), "prompt": prompt})
    if "assistant" not in registry.names():
        assistant = {
            "description": "A general assistant with a calculator.",
            "system_prompt": "You are a helpful assistant. Use the calculate tool for all arithmetic.",
            "allowed_tools": ["calculate"],
            "audience": "users",
            "starters": ["What is 15% of 2,450,000, plus 350,000?", "What can you do?"],
        }
        Agent.objects.get_or_create(name="assistant", defaults=assistant)


def environment_names_a_model() -> bool:
    return any(os.environ.get(name, "").strip() for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"))


def _connect_environment() -> list[str]:
    """The provider and preset named `environment` follow the variables at every start."""
    key, address, model = (
        os.environ.get(f"OPENAI_{name}", "").strip() for name in ("API_KEY", "BASE_URL", "MODEL")
    )
    if not environment_names_a_model():
        return []
    provider = Provider.objects.filter(name=FROM_ENVIRONMENT).first() or Provider(name=FROM_ENVIRONMENT)
    provider.base_url, provider.api_key_env = address, "OPENAI_API_KEY" if key else ""
    provider.kind = "compatible"
    try:
        if not address or urlsplit(address).hostname == "api.openai.com":
            provider.kind = "openai"
        provider.full_clean()
    except (ValidationError, ValueError):
        return ["Warning: OPENAI_BASE_URL is ignored. It must look like http://127.0.0.1:8080/v1."]
    provider.save()
    preset = Preset.objects.filter(key=FROM_ENVIRONMENT).first()
    if preset is None:
        fallback = DEFAULT_OPENAI_MODEL if provider.kind == "openai" else "default"
        preset = Preset(key=FROM_ENVIRONMENT, model=fallback, active=True)
    preset.provider, preset.model = provider, model or preset.model
    preset.save()
    return (
        ["Warning: set OPENAI_MODEL, unless the server has only one model."]
        if preset.model == "default"
        else []
    )
