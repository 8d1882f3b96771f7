from agents import AbstractAgent, Output


class Workshop(AbstractAgent):
    name = "workshop"
    description = "Lends tools."
    system_prompt = "You run the workshop."
    allowed_tools = ("lend",)
    audience = "users"

    def execute(self, input, context):
        return Output.from_result(self.ask(input.message))
