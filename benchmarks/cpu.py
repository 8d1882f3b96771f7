"""CPU for the reference job in Steward and in three agent libraries, each in an environment of its own.

python -m benchmarks.cpu

The libraries are installed into .benchmarks_cache on first use. The contenders take turns, so that the
machine's moods reach all alike.
"""

import json
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack

from benchmarks.environments import ROOT, python_for
from benchmarks.reference import ANSWER, QUESTION, model_server, reference_turn, report

WARM_UP, RUNS = 5, 30
PACE = 0.005  # a fast model
PEERS = {
    "pydantic_ai": ["pydantic-ai-slim[openai]"],
    "openai_agents": ["openai-agents"],
    "langgraph": ["langgraph", "langchain", "langchain-openai", "langgraph-checkpoint-sqlite"],
}


def start(name: str, url: str) -> subprocess.Popen[str]:
    # A peer must not see this checkout, whose `agents` would hide openai-agents' package of that name.
    python, path = (python_for(name, PEERS[name]), "") if name in PEERS else (sys.executable, str(ROOT))
    command = [python, str(ROOT / "benchmarks/contenders/measure.py"), f"with_{name}", url]
    env = {**os.environ, "PYTHONPATH": path}
    return subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run_once(process: subprocess.Popen[str], earlier: int) -> tuple[float, str]:
    assert process.stdin and process.stdout  # noqa: PT018
    history = [
        (("user", "assistant")[n % 2], f"Message {n}. " + "Some earlier words. " * 8) for n in range(earlier)
    ]
    print(json.dumps([QUESTION, history]), file=process.stdin, flush=True)
    milliseconds, answer, version = json.loads(process.stdout.readline())
    if answer != ANSWER:
        raise RuntimeError(f"{version} gave a wrong answer: {answer!r}")
    return milliseconds, version


def main() -> None:
    results = []
    for name, requirements in PEERS.items():  # before this process trusts only the mock
        python_for(name, requirements)
    with model_server() as model, ExitStack() as stack:
        model.respond = lambda body: reference_turn(body, pace=PACE)
        processes = [stack.enter_context(start(name, model.url)) for name in ("steward", *PEERS)]
        for earlier, target in ((0, 0.35), (100, 0.6)):
            model.requests.clear()
            rounds = [[run_once(process, earlier) for process in processes] for _ in range(WARM_UP + RUNS)]
            if {len(body["messages"]) - earlier for body in model.requests} != {2, 4, 6}:
                raise RuntimeError("A contender did not send the whole conversation.")
            medians = []
            for samples in zip(*rounds[WARM_UP:], strict=True):
                medians.append(statistics.median(milliseconds for milliseconds, _ in samples))
                print(f"{earlier:3} earlier messages {medians[-1]:7.1f} ms  {samples[0][1]}")
            measure = f"CPU against the fastest library, {earlier} earlier messages"
            results.append((measure, medians[0] / min(medians[1:]), "<=", target))
    report(*results)


if __name__ == "__main__":
    main()
