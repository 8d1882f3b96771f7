import asyncio
from collections.abc import Callable

from job import MODEL, PROMPT, History, Prepare, calculate
from pydantic_ai import Agent
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

DISTRIBUTION = "pydantic-ai-slim"


def contender(url: str) -> Prepare:
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key="none"))
    agent, loop = Agent(model, instructions=PROMPT, tools=[calculate]), asyncio.new_event_loop()

    def prepare(question: str, history: History) -> Callable[[], str]:
        earlier = [
            ModelRequest([UserPromptPart(text)]) if role == "user" else ModelResponse([TextPart(text)])
            for role, text in history
        ]

        async def job() -> str:
            async with agent.run_stream(question, message_history=earlier) as result:
                return "".join([piece async for piece in result.stream_text(delta=True, debounce_by=None)])

        return lambda: loop.run_until_complete(job())

    return prepare
