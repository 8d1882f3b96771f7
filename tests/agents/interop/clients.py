"""The real clients, pointed at a server that the test started."""

import asyncio

import httpx2
import openai
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from agents.services.access import Actor, keys

HELLO = [{"role": "user", "content": "Hello"}]


def key_of(user, *scopes, **options):
    return keys.create_key(Actor(user), user, scopes=scopes or ["run"], **options)[1]


def openai_client(url, key):
    web = httpx2.Client(trust_env=False, headers={"Connection": "close"})
    return openai.OpenAI(base_url=f"{url}/openai/v1", api_key=key, http_client=web, timeout=30)


def complete(client, messages=HELLO, model="helper", **fields):
    return client.chat.completions.create(model=model, messages=messages, **fields)


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


class Mcp:
    def __init__(self, url, key, mode="auto"):
        self.url, self.key, self.mode = url, key, mode

    def tools(self):
        return {tool.name: tool for tool in self._use(lambda client: client.list_tools()).tools}

    def call(self, name, /, **arguments):
        return self._use(lambda client: client.call_tool(name, arguments))

    def _use(self, action):
        async def session():
            headers = {"Authorization": f"Bearer {self.key}"}
            async with (
                httpx2.AsyncClient(headers=headers, trust_env=False, timeout=40) as web,
                Client(streamable_http_client(self.url, http_client=web), mode=self.mode) as client,
            ):
                return (await asyncio.gather(action(client), return_exceptions=True))[0]

        if isinstance(result := asyncio.run(session()), Exception):
            raise result  # here, so that it is not wrapped in a group
        return result
