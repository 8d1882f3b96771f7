"""One client asks again and again for answers under patterns and schemas that could take for ever."""

import json
from typing import Any

from benchmarks.abuse import Check, Stage
from tests.support.model_server import say

SENTENCE = "Your order has left the warehouse and will arrive at your door on Friday."
DOUBLING = {str(number): {"allOf": [{"$ref": f"#/$defs/{number + 1}"}] * 2} for number in range(40)}


def _text(pattern: str) -> dict[str, Any]:
    return {"type": "object", "properties": {"text": {"type": "string", "pattern": pattern}}}


# Each with the code that it must end in, and the seconds that this may take.
SCHEMAS = {
    "an ordinary pattern": (_text(r"^(\w+\s?)*$"), "invalid_output", 1),
    "a hopeless pattern": (_text(r"^([\w ]|[\w ]{2})+$"), "invalid_response_format", 4),
    "a pattern of a billion parts": (_text("((a{999}){999}){999}"), "invalid_response_format", 1),
    "references that multiply": (
        {"type": "object", "$ref": "#/$defs/0", "$defs": DOUBLING | {"40": {}}},
        "invalid_response_format",
        6,
    ),
}


def prepare(stage: Stage) -> None:
    stage.model.respond = say(json.dumps({"text": SENTENCE}))


def abuse(stage: Stage) -> list[Check]:
    def ask(schema: dict[str, Any], code: str) -> tuple[bool, float]:
        body = {
            "model": "assistant",
            "messages": [{"role": "user", "content": "Where is my order?"}],
            "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
        }
        reply = stage.site.api.post("/openai/v1/chat/completions", json=body)
        return code in reply.text, reply.elapsed.total_seconds()

    rounds = stage.repeat(lambda: [ask(schema, code) for schema, code, _ in SCHEMAS.values()], 12)
    crowd = stage.at_once(12, lambda _: ask(*SCHEMAS["references that multiply"][:2]))
    checks: list[Check] = [
        ("Twelve at once: not ended with their code", sum(not ended for ended, _ in crowd), "<=", 0),
        ("Twelve at once: the slowest, s", max(seconds for _, seconds in crowd), "<=", 25),
    ]
    for (name, (_, code, limit)), results in zip(SCHEMAS.items(), zip(*rounds, strict=True), strict=True):
        checks.append((f"{name}: not ended with {code}", sum(not ended for ended, _ in results), "<=", 0))
        checks.append((f"{name}: the slowest, s", max(seconds for _, seconds in results), "<=", limit))
    return checks
