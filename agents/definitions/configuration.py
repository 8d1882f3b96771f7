"""The configuration that a run starts with and keeps, however long it waits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import F
from django.utils.translation import gettext as _

from agents.definitions.spec import AgentSpec
from agents.errors import RunFailed
from agents.models import MasterPrompt, Preset, Snapshot, Tone
from agents.models.money import money_text
from tools.models import ToolGroup

PRICES = ("input_price", "cached_input_price", "output_price")


@dataclass(frozen=True)
class PresetSpec:
    """The provider's address and key are not part of it: they are read when a call is made."""

    key: str
    model: str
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


@dataclass(frozen=True)
class Configuration:
    agent: AgentSpec
    presets: dict[str, PresetSpec]
    tones: dict[str, str]
    master_prompt: str
    tool_groups: dict[str, dict[str, Any]]

    @classmethod
    def current(cls, agent: AgentSpec) -> "Configuration":
        """Code may name any preset, tone or group as it goes, so for a code agent all are kept."""
        groups = ToolGroup.objects.order_by("name").values("name", "description", "tools", "on_demand")
        if not agent.in_code:
            groups = groups.filter(name__in=agent.tool_groups)
        return cls(
            agent,
            current_presets(),
            dict(Tone.objects.values_list("key", "prompt")) if agent.in_code or agent.tone else {},
            MasterPrompt.current() if agent.in_code or agent.use_master_prompt else "",
            {group["name"]: dict(group) for group in groups} if agent.in_code or agent.tool_groups else {},
        )

    @classmethod
    def load(cls, snapshot: Snapshot) -> "Configuration":
        content = snapshot.content
        presets = {key: PresetSpec(**values) for key, values in content["presets"].items()}
        return cls(**content | {"agent": AgentSpec(**content["agent"]), "presets": presets})

    def snapshot(self) -> Snapshot:
        presets = {key: vars(preset) for key, preset in self.presets.items()}
        return Snapshot.of(vars(self) | {"agent": vars(self.agent), "presets": presets})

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
    related = {
        "provider_name": F("provider__name"),
        "kind": F("provider__kind"),
        "fallback_key": F("fallback__key"),
    }
    rows = Preset.objects.values(*PresetSpec.__dataclass_fields__.keys() - related.keys(), **related)
    return {
        row["key"]: PresetSpec(**row | {price: money_text(row[price]) for price in PRICES}) for row in rows
    }
