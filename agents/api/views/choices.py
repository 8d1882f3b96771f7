"""What an agent can be given. Neither list holds a secret, an address or a provider's parameters."""

from typing import Any, Literal

from agents import models
from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.services.configuration import browsing


class Tool(Reply):
    name: str
    label: str
    description: str
    effect: Literal["read", "write", "external"]
    source: str
    parameters: dict[str, Any]
    """A JSON schema."""
    available: bool
    """Whether you may call it yourself, which giving it to an agent takes."""


class Preset(Reply):
    key: str
    provider: str
    model: str
    active: bool
    context_window: int
    max_output_tokens: int | None
    vision: bool
    fallback: str | None


def _preset(preset: models.Preset) -> dict[str, Any]:
    named = {"provider": preset.provider.name, "fallback": preset.fallback.key if preset.fallback else None}
    return {name: getattr(preset, name) for name in Preset.model_fields} | named


class Tools(ApiView):
    @operation("list_tools", page_shape(Tool))
    def get(self, query: PageQuery) -> Any:
        """List the tools that are switched on, for those who may view or edit agents."""
        pager = Pager(self.http_request, query)
        return pager.reply(
            {
                **{
                    name: getattr(tool, name) for name in ("name", "label", "description", "effect", "source")
                },
                "parameters": tool.get_definition()["function"].get("parameters", {}),
                "available": tool.is_available(self.actor.user),
            }
            for tool in pager.items(browsing.listed_tools(self.actor), lambda tool: tool.name)
        )


class Presets(ApiView):
    @operation("list_presets", page_shape(Preset))
    def get(self, query: PageQuery) -> Any:
        """List the presets, for those who may view them or edit agents."""
        pager = Pager(self.http_request, query)
        return pager.reply(map(_preset, pager.rows(browsing.listed_presets(self.actor), "key")))
