"""The agent that a spec without code describes."""

from typing import Any

from agents.definitions.base import AbstractAgent
from agents.definitions.contract import AgentContext, Input, Output
from agents.definitions.spec import AgentSpec
from tools.plumbing import jsontext


class ConfiguredAgent(AbstractAgent):
    def __init__(self, spec: AgentSpec) -> None:
        self.spec = spec
        vars(self).update(vars(spec))

    def build_ask_options(self, **options: Any) -> dict[str, Any]:
        spec = self.spec
        own: dict[str, Any] = {
            "module": spec.module,
            "action": spec.action,
            "tools": spec.all_tools or spec.allowed_tools,
            "tool_groups": spec.tool_groups,
            "delegates": spec.delegates,
        }
        if spec.output_schema is not None:
            own["response_format"] = {"type": "json_object", "schema": spec.output_schema}
        return super().build_ask_options(**own | options)

    def execute(self, input: Input, context: AgentContext) -> Output:
        if self.spec.direct_tool:
            payload = context.call_tool(self.spec.direct_tool, input.data or {})
            return Output(jsontext.dumps(payload), payload)
        message = input.message
        if input.data is not None:
            message = f"{message}\n\nData:\n{jsontext.dumps(input.data)}".lstrip()
        return self.ask(message, attachments=input.attachments)
