import asyncio
from collections.abc import Callable

from job import MODEL, PROMPT, History, Prepare, calculate
from openai import AsyncOpenAI

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled

DISTRIBUTION = "openai-agents"


def contender(url: str) -> Prepare:
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=url, api_key="none"))
    agent = Agent(name="assistant", instructions=PROMPT, model=model, tools=[function_tool(calculate)])
    loop = asyncio.new_event_loop()

    def prepare(question: str, history: History) -> Callable[[], str]:
        messages = [{"role": role, "content": text} for role, text in [*history, ("user", question)]]

        async def job() -> str:
            result = Runner.run_streamed(agent, messages)
            async for _ in result.stream_events():
                pass
            return result.final_output

        return lambda: loop.run_until_complete(job())

    return prepare
