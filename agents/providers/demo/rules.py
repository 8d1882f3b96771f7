"""What the demo provider says or calls next."""

import re
import secrets
from collections.abc import Callable
from typing import Any

from agents.providers.demo import quoting, sums
from agents.providers.messages import Channel, Endpoint, Message, Reply, Request, ToolCall, Usage
from agents.providers.replies.calls import as_object, make_id
from agents.providers.shapes import as_dict
from tools.plumbing import jsontext

INTRODUCTION = "I am the demo provider: a few fixed rules, not an AI model."
HOW_TO_CONNECT = (
    "To connect a real model, set `OPENAI_API_KEY` (or `OPENAI_BASE_URL` and `OPENAI_MODEL`) and start "
    "again, or add one under Providers in the admin."
)
_NOTE = re.compile(r"\n\n\[[A-Z][^\n]*\](?=\n\n|\Z)")  # what Steward adds to a message, such as its page


def answer(endpoint: Endpoint, request: Request, tell: Callable[[Channel, str], None]) -> Reply:
    message: Message = {"role": "assistant", "content": "", "origin": endpoint.origin}
    move = _next_move(request)
    if isinstance(move, str):
        message["content"] = jsontext.clean_text(move)
        for piece in re.findall(r"\S+\s*|\s+", message["content"]):
            tell("text", piece)
    else:
        message["tool_calls"] = [move]
    return Reply(message, Usage(0, 0, 0, 0), "demo")


def _next_move(request: Request) -> str | ToolCall:
    question = ""
    results: list[dict[str, Any]] = []
    for message in request.messages:
        if message["role"] == "user":
            question, results = jsontext.clean_text(message["content"]).strip(), []
        elif message["role"] == "tool":
            results.append(_read_result(message["content"]))
    question, looked_up = quoting.split_off(_NOTE.sub("", question))
    offered = [tool["function"]["name"] for tool in request.tools]
    if results and results[-1].get("status") == "error":
        return f"The tool reported an error: {results[-1].get('message', 'no reason given')}"

    typed = re.fullmatch(r"([\w-]+)\s*(\{.*)?", question.strip("`"), re.DOTALL)
    if typed and typed[1] in offered:
        if results:
            return f"`{typed[1]}` returned:\n\n{_show(results[-1].get('result', results[-1]))}"
        if (arguments := as_object(typed[2] or "")) is None:
            return f"What follows `{typed[1]}` is not a JSON object. Put names and text in double quotes."
        return _call(request, typed[1], arguments)
    if typed and typed[2]:
        return f"No tool called `{typed[1]}` is offered here.\n\n{_introduce(offered)}"

    steps = sums.plan(question) if "calculate" in offered else []
    if not steps and quoting.TOOL in offered:
        if not results:
            return _call(request, quoting.TOOL, jsontext.dumps({"query": question[:2000]}))
        looked_up = quoting.from_result(results[-1]) or quoting.NOTHING
    if not steps:
        return (
            f"{looked_up}\n\n{_introduce(offered)}"
            if looked_up == quoting.NOTHING
            else looked_up or _introduce(offered)
        )
    numbers = [result.get("result") for result in results]
    if len(numbers) >= len(steps):
        return f"The answer is {jsontext.dumps(numbers[-1])}."
    operation, *operands = steps[len(numbers)]
    a, b = (numbers[operand] if isinstance(operand, int) else operand for operand in operands)
    return _call(request, "calculate", jsontext.dumps({"operation": operation, "a": a, "b": b}))


def _call(request: Request, name: str, arguments: str) -> str | ToolCall:
    if request.must_answer:
        return "I reached this agent's limit on turns before I had finished."
    return {"id": make_id(secrets.token_hex()), "name": name, "arguments": arguments}


def _read_result(content: str) -> dict[str, Any]:
    try:
        return as_dict(jsontext.parse(content)) or {"result": content}
    except ValueError:
        return {"result": content}


def _show(value: Any) -> str:
    # JSON has no line that starts with a backtick, so nothing in it can close the block.
    return f"```json\n{jsontext.dumps(value, indent=2)}\n```"


def _introduce(offered: list[str]) -> str:
    paragraphs = [INTRODUCTION]
    if "calculate" in offered:
        paragraphs.append("I can do sums. Try: What is 15% of 2,450,000, plus 350,000?")
    if offered:
        names = ", ".join(f"`{name}`" for name in offered)
        paragraphs.append(
            f'To call a tool, write `tool_name {{"argument": "value"}}`. The tools here: {names}.'
        )
    else:
        paragraphs.append("I can only call tools, and this agent offers me none.")
    return "\n\n".join([*paragraphs, HOW_TO_CONNECT])
