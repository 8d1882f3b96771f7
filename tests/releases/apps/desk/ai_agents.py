from agents import AbstractAgent, Input, Output
from desk.ai_tools import act


class Shipper(AbstractAgent):
    name = "shipper"
    description = "Takes a step of each kind, and then one that staff must approve."
    audience = "users"
    allowed_tools = ("note",)

    def execute(self, input, context):
        done = [
            context.step("pack", lambda: act("pack"), effect="external"),
            context.call_tool("note", {"text": "packed"})["result"],
            self.ask("Word the label", stateless=True).answer,
            context.call_agent("helper", Input("Find a courier")).answer,
            context.step("ship", lambda: act("ship"), effect="external", approval="staff"),
        ]
        return Output(self.ask("Say goodbye").answer, done)
