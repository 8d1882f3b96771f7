"""The rules for changing providers and presets, and testing them."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from agents.accounting.pricing import price
from agents.conf import conf
from agents.definitions.configuration import PresetSpec
from agents.models import Agent, Preset, Provider
from agents.providers import ConnectionCheck, ProviderError, check_connection
from agents.services.access import Actor
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import PRESET, users_of
from agents.services.site.setup import FROM_ENVIRONMENT, environment_names_a_model
from tools.plumbing.connections import release_connections

SAMPLE_TOKENS = 1000  # few enough to stay below the tiers that charge more for long prompts


def check_provider(actor: Actor, provider: Provider) -> None:
    """Any variable, or the machine's own cloud token, could otherwise be sent to any address."""
    if actor.is_unrestricted:
        return
    stored = Provider.objects.filter(pk=provider.pk).first()
    if provider.uses_identity and (
        stored is None or (stored.kind, stored.address) != (provider.kind, provider.address)
    ):
        text = _("This kind signs in as the machine, so only a superuser can choose it or its address.")
        raise ValidationError(text)
    if not provider.api_key_env:
        return
    if stored is None or stored.api_key_env != provider.api_key_env:
        raise ValidationError(_("Only a superuser can name an environment variable as the key."))
    if stored.address != provider.address:
        text = _("The key comes from an environment variable, so only a superuser can change where it goes.")
        raise ValidationError({"base_url": text})


@sensitive_variables()
def save_provider(actor: Actor, provider: Provider, key: str | None = None) -> bool:
    """`key` replaces the stored one, and "" removes it. True if a new address cleared it instead."""
    actor.require("steward.change_provider" if provider.pk else "steward.add_provider", "configure")
    check_provider(actor, provider)
    if key is not None:
        provider.set_key(key)
    had_key = bool(provider.encrypted_key)
    provider.save()
    return had_key and not provider.encrypted_key


def check_preset(preset: Preset) -> None:
    stored = Preset.objects.filter(pk=preset.pk).first()
    if stored and stored.active and not preset.active:
        raise ValidationError({"active": _("One preset must be active. Make another one active instead.")})


def activate_preset(actor: Actor, preset: Preset) -> None:
    actor.require("steward.change_preset", "configure")
    preset.active = True
    preset.save(update_fields=["active"])


def preset_uses(preset: Preset) -> list[str]:
    """What deleting it would break, beside the admin's agents, which the database protects."""
    uses = [_("The agent %s names it in code.") % name for name in _code_users(preset)]
    uses += [_("It is the fallback of %s.") % other for other in Preset.objects.filter(fallback=preset)]
    if preset.active:
        uses.append(_("It is the active preset. Make another one active first."))
    return uses + preset_settings(preset)


def preset_settings(preset: Preset) -> list[str]:
    """What names it from outside the database."""
    uses = [_("The setting TITLE_PRESET names it.")] if preset.key == conf.TITLE_PRESET else []
    if preset.key == preset.provider.name == FROM_ENVIRONMENT and environment_names_a_model():
        uses.append(
            _(
                "It follows OPENAI_API_KEY and OPENAI_BASE_URL. While one of them is set, the next start "
                "would add it again as the active preset."
            )
        )
    return uses


def _code_users(preset: Preset) -> list[str]:
    return [spec.name for spec in users_of(PRESET, preset.key, Inventory(), Agent) if spec.in_code]


def bundled_prices(preset: Preset) -> list[Decimal] | None:
    """US dollars per million input, cached and output tokens; None if the model is not listed."""
    spec, n = (
        PresetSpec(preset.key, preset.model, kind=preset.provider.kind).at(preset.provider),
        SAMPLE_TOKENS,
    )
    found = [price(spec, *tokens) for tokens in ((n, 0, 0), (n, 0, n), (0, n, 0))]
    return [cost * 1_000_000 / n for cost in found if cost is not None] or None


@sensitive_variables()
def try_connection(actor: Actor, subject: Provider | Preset) -> list[ConnectionCheck]:
    """A provider is tried with one of its presets. It costs a model call, so it takes the right to edit."""
    name = subject._meta.model_name
    if not actor.has(f"steward.add_{name}", "configure"):
        actor.require(f"steward.change_{name}", "configure")
    if isinstance(subject, Preset):
        provider, presets = subject.provider, [subject]
    else:
        provider, presets = subject, list(subject.presets.order_by("-active", "key")[:1])
    try:
        endpoint = provider.endpoint("")
    except ProviderError as error:
        return [ConnectionCheck(False, f"{error.message} {error.detail}")]
    for preset in presets:
        settings: dict[str, Any] = {
            name: getattr(preset, name) for name in ("model", "parameters", "max_output_tokens", "stream")
        }
        endpoint = replace(endpoint, **settings)
    release_connections()
    checks = check_connection(endpoint)
    provider.note_deployment(endpoint.model, checks[-1].deployed_model)
    return checks
