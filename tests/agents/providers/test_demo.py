from decimal import Decimal

import pytest

from agents.providers import Endpoint, Request, Usage, complete
from tests.agents.providers.wire import tool
from tools.plumbing import jsontext

DEMO = Endpoint("demo", "demo")
TOOLS = [tool("calculate"), tool("current_time")]
OPERATIONS = {
    "add": "__add__",
    "subtract": "__sub__",
    "multiply": "__mul__",
    "divide": "__truediv__",
    "power": "__pow__",
    "modulo": "__mod__",
}


def run_tool(name, arguments):
    if name != "calculate":
        return {"status": "success", "result": arguments}
    if arguments["b"] == 0:
        return {"status": "error", "message": "Cannot divide by zero."}
    result = getattr(Decimal(str(arguments["a"])), OPERATIONS[arguments["operation"]])(
        Decimal(str(arguments["b"]))
    )
    return {"status": "success", "result": int(result) if result == int(result) else result}


def converse(question, tools=TOOLS, **options):
    """The answer, and how many calls led to it."""
    messages = [
        {"role": "user", "content": "1 + 1"},
        {"role": "tool", "content": "2"},
        {"role": "user", "content": question},
    ]
    for count in range(10):
        message = complete(DEMO, Request(messages, tools, **options)).message
        if "tool_calls" not in message:
            return message["content"], count
        (call,) = message["tool_calls"]
        result = jsontext.dumps(run_tool(call["name"], jsontext.loads(call["arguments"])))
        messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": result}]
    raise AssertionError("The demo never answered.")


@pytest.mark.parametrize(
    ("question", "answer", "count"),
    [
        ("What is 15% of 2,450,000, plus 350,000?", "717500", 2),
        ("0.1+0.2", "0.3", 1),
        ("what's 2 + 3 * 4?", "14", 2),
        ("2 plus 3, times 4", "20", 2),
        ("-(1 + 2) × 3", "-9", 3),
        ("Multiply 12 by -3.", "-36", 1),
        ("Subtract 5 from 12", "7", 1),
        ("2^10", "1024", 1),
        ("17 mod 5", "2", 1),
        ("12345678901234567890 + 1", "12345678901234567891", 1),
    ],
)
def test_sums_are_done_by_the_calculator(question, answer, count):
    assert converse(question) == (f"The answer is {answer}.", count)


def test_a_named_tool_is_called_and_its_result_or_error_reported():
    answer, count = converse('current_time {"zone": "Asia/Tokyo"}')
    assert ("Asia/Tokyo" in answer, count) == (True, 1)
    assert converse("1 / 0 + 2") == ("The tool reported an error: Cannot divide by zero.", 1)
    assert "not a JSON object" in converse("current_time {zone}")[0]
    assert "No tool called `refund`" in converse("refund {}")[0]


@pytest.mark.parametrize(
    "question", ["Hello", "", "Order A-1001-2 from 2026-01-02?", "(" * 400 + "1", "9" * 9000], ids=len
)
def test_anything_else_gets_an_honest_introduction(question):
    answer, count = converse(question)
    assert count == 0
    assert all(words in answer for words in ("not an AI model", "`current_time`", "OPENAI_API_KEY"))


def test_it_calls_nothing_that_it_may_not():
    assert converse("1 + 1", tools=[])[1] == 0
    assert converse("1 + 1", must_answer=True)[1] == 0


def test_it_streams_and_costs_nothing():
    pieces = []
    reply = complete(
        DEMO, Request([{"role": "user", "content": "Hi"}]), on_delta=lambda _, piece: pieces.append(piece)
    )
    assert len(pieces) > 5
    assert ("".join(pieces), reply.usage) == (reply.message["content"], Usage(0, 0, 0, 0))
