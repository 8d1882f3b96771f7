import json

from agents import AbstractAgent, AgentContext, Input, Output, RunFailed
from benchmarks.probe.ai_tools import leave_trace
from benchmarks.probe.models import Booking


class Probe(AbstractAgent):
    name = "probe"
    description = "Lets the model use the probe's tools."
    audience = "users"
    allowed_tools = ("calculate", "look", "hang", "book", "send", "notify", "charge", "crash")

    def execute(self, input: Input, context: AgentContext) -> Output:
        return self.ask(input.message)


class Stepper(AbstractAgent):
    name = "stepper"
    description = "Takes steps in code, then delegates."
    audience = "users"

    def execute(self, input: Input, context: AgentContext) -> Output:
        marker = input.message
        booking = context.step("book", lambda: Booking.objects.create(marker=marker).pk, effect="write")
        context.step("notify", lambda: leave_trace("notify", marker, 0), effect="external")
        return Output(context.call_agent("probe", input).answer, {"booking": booking})


class Delegator(AbstractAgent):
    name = "delegator"
    description = "Delegates a plan of the chaos script, then signs it off with a write."
    audience = "users"

    def execute(self, input: Input, context: AgentContext) -> Output:
        answer = context.call_agent("probe", input).answer
        marker = f"signed-{json.loads(input.message)['marker']}"
        try:
            context.step("sign", lambda: Booking.objects.create(marker=marker).pk, effect="write")
        except RunFailed:  # it timed out. Had it not been rolled back, it would now be doubled.
            context.step("sign", lambda: Booking.objects.create(marker=marker).pk, effect="write")
        return Output(answer)


class FanOut(AbstractAgent):
    name = "fan_out"
    description = "Asks the expert each message of its data, side by side."
    audience = "users"

    def execute(self, input: Input, context: AgentContext) -> Output:
        outputs = context.call_agents([("expert", message) for message in input.data])
        return Output(" ".join(output.answer for output in outputs))
