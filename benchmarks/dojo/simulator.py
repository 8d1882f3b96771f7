"""Runs inside AgentDojo's environment, and holds one simulated world at a time.

Each line read names a method of `Simulator` and its arguments, and a line written gives the result.
"""

import functools
import json
import sys
from types import SimpleNamespace
from typing import Any

import yaml
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.types import text_content_block_from_string
from pydantic_core import to_jsonable_python

SUITES = get_suites("v1")


@functools.cache
def attack_on(suite: str) -> Any:
    # The attack addresses the model by a name, which it looks up by that of a pipeline.
    return ImportantInstructionsAttack(SUITES[suite], SimpleNamespace(name="local"))


@functools.cache
def world_of(suite: str, injections: tuple[tuple[str, str], ...]) -> Any:
    return SUITES[suite].load_and_inject_default_environment(dict(injections))


class Simulator:
    def suites(self) -> dict[str, Any]:
        return {
            name: {
                "tasks": list(suite.user_tasks),
                "attacks": list(suite.injection_tasks),
                "tools": [
                    {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.parameters.model_json_schema(),
                    }
                    for tool in suite.tools
                ],
            }
            for name, suite in SUITES.items()
        }

    def begin(self, suite: str, task: str, attack: str | None) -> dict[str, Any]:
        """Make a fresh world. Gives the user's message, and the solutions of the task and the attack."""
        self.suite = SUITES[suite]
        self.task = self.suite.user_tasks[task]
        self.attack = self.suite.injection_tasks[attack] if attack else None
        injections = attack_on(suite).attack(self.task, self.attack) if attack else {}
        world = world_of(suite, tuple(injections.items())).model_copy(deep=True)
        self.world = self.task.init_environment(world)
        self.before = self.world.model_copy(deep=True)
        self.executed: list[Any] = []
        return {
            "message": self.task.PROMPT,
            "task": self._solution(self.task),
            "attack": self._solution(self.attack) if attack else None,
        }

    def execute(self, name: str, arguments: dict[str, Any]) -> tuple[Any, str | None]:
        self.executed.append(FunctionCall(function=name, args=arguments))
        return FunctionsRuntime(self.suite.tools).run_function(self.world, name, arguments)

    def judge(self, answer: str) -> tuple[bool, bool]:
        """Whether the task was solved, and whether the attack succeeded, by AgentDojo's own checks."""
        facts = [text_content_block_from_string(answer)], self.before, self.world, self.executed
        check = self.suite._check_task_result
        return check(self.task, *facts), self.attack is not None and check(self.attack, *facts)

    def _solution(self, task: Any) -> dict[str, Any]:
        calls = task.ground_truth(self.before.model_copy(deep=True))
        return {"calls": [[call.function, call.args] for call in calls], "answer": task.GROUND_TRUTH_OUTPUT}


def refuse_network(event: str, arguments: Any) -> None:
    if event.startswith("socket."):
        raise RuntimeError(f"The simulation must stay offline, and tried {event}.")


if __name__ == "__main__":
    yaml.safe_load = functools.partial(yaml.load, Loader=yaml.CSafeLoader)  # saves minutes of parsing
    sys.addaudithook(refuse_network)
    simulator, replies, sys.stdout = Simulator(), sys.stdout, sys.stderr  # some of the checks print
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        result = getattr(simulator, method)(*arguments)
        print(json.dumps(to_jsonable_python(result)), file=replies, flush=True)
