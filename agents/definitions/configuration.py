"""The configuration that a run starts with and keeps, however long it waits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.translation import gettext as _

from agents.definitions.spec import AgentSpec
from agents.definitions.stored import Stored
from agents.errors import RunFailed
from agents.models import MasterPrompt, Preset, Provider, Snapshot, Tone
from agents.models.money import money_text
from tools.models import ToolGroup
from tools.plumbing import sql

PRICES = ("input_price", "cached_input_price", "output_price")


@dataclass(frozen=True)
class PresetSpec(Stored):
    """The provider's address and key are not part of it: they are read when a call is made."""

    last_of_first_release = "active"

    key: str
    model: str
    id: int = 0
    provider_id: int = 0
    provider_name: str = ""
    kind: str = "compatible"
    parameters: dict[str, Any] = field(default_factory=dict)
    max_output_tokens: int | None = None
    context_window: int = 128_000
    vision: bool = True
    stream: bool = True
    fallback_key: str | None = None
    input_price: str | None = None
    cached_input_price: str | None = None
    output_price: str | None = None
    active: bool = False
    # Only `at` sets these, for pricing, so no run keeps them.
    address: str | None = None
    deployed_model: str = ""

    def at(self, provider: Provider) -> "PresetSpec":
        deployed = (provider.deployments or {}).get(self.model, "")
        return replace(self, address=provider.address, deployed_model=deployed)


@dataclass(frozen=True)
class Configuration(Stored):
    last_of_first_release = "tool_groups"

    agent: AgentSpec
    presets: dict[str, PresetSpec]
    tones: dict[str, str]
    master_prompt: str
    tool_groups: dict[str, dict[str, Any]]

    @classmethod
    def current(cls, agent: AgentSpec) -> "Configuration":
        """Code may name any preset, tone or group as it goes, so for a code agent all are kept."""
        groups = sql.select(ToolGroup, order="name") if agent.in_code or agent.tool_groups else []
        return cls(
            agent,
            current_presets(),
            {tone.key: tone.prompt for tone in sql.select(Tone, order="key")}
            if agent.in_code or agent.tone
            else {},
            MasterPrompt.current() if agent.in_code or agent.use_master_prompt else "",
            {
                group.name: {
                    name: getattr(group, name) for name in ("name", "description", "tools", "on_demand")
                }
                for group in groups
                if agent.in_code or group.name in agent.tool_groups
            },
        )

    @classmethod
    def load(cls, snapshot: Snapshot) -> "Configuration":
        content = snapshot.content
        presets = {key: PresetSpec.from_data(values) for key, values in content["presets"].items()}
        return cls.from_data(content | {"agent": AgentSpec.from_data(content["agent"]), "presets": presets})

    @classmethod
    def unknown_in(cls, snapshot: Snapshot) -> set[str]:
        """The settings that a later release has put there. One may be a safeguard, so none is ignored."""
        content = snapshot.content
        presets = map(PresetSpec.unknown_fields, content["presets"].values())
        return cls.unknown_fields(content).union(AgentSpec.unknown_fields(content["agent"]), *presets)

    def snapshot(self) -> Snapshot:
        presets = {key: preset.as_data() for key, preset in self.presets.items()}
        return Snapshot.of(self.as_data() | {"agent": self.agent.as_data(), "presets": presets})

    def preset_chain(self, key: str | None) -> Sequence[PresetSpec]:
        """The named or active preset, followed by its fallbacks."""
        key = key or next((preset.key for preset in self.presets.values() if preset.active), None)
        if key not in self.presets:
            detail = f"There is no preset {key!r}." if key else "No preset is active."
            message = _("This agent has no model yet. An administrator must set up its preset.")
            raise RunFailed("preset_not_found", f"{message} {detail}", detail)
        chain: dict[str, PresetSpec] = {}
        while key and key not in chain:
            chain[key] = self.presets[key]
            key = chain[key].fallback_key
        return list(chain.values())

    def system_message(self, prompt: str, tone: str | None, use_master_prompt: bool) -> str:
        if tone and tone not in self.tones:
            raise RunFailed("tone_not_found", _("There is no tone %r. An administrator must add it.") % tone)
        parts = [prompt, self.tones.get(tone or "", ""), self.master_prompt if use_master_prompt else ""]
        return "\n\n".join(part.strip() for part in parts if part.strip())


def current_presets() -> dict[str, PresetSpec]:
    presets = {preset.pk: preset for preset in sql.select(Preset, order="key")}
    providers = {pk: (name, kind) for pk, name, kind in sql.values(Provider, ("id", "name", "kind"))}
    specs = {}
    for preset in presets.values():
        own = {name: value for name, value in vars(preset).items() if name in PresetSpec.__dataclass_fields__}
        own |= {price: money_text(own[price]) for price in PRICES}
        name, kind = providers.get(preset.provider_id, ("", "compatible"))  # it may just have been deleted
        fallback = presets[preset.fallback_id].key if preset.fallback_id else None
        specs[preset.key] = PresetSpec(**own, provider_name=name, kind=kind, fallback_key=fallback)
    return specs
