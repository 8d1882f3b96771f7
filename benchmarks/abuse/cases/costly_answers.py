"""One person has the model write answers that are costly to render, follows them, and keeps opening them."""

import time

from benchmarks.abuse import Check, Stage
from tests.support.model_server import say

TABLE = "|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "x\n" * 249 + "\n"
ANSWERS = {
    "sparse tables": TABLE * 20,
    "unclosed images": "![" * 100_000,
    "nested formulas": ("\\(" + "\\sqrt{" * 240 + "1" + "}" * 240 + "\\) ") * 20 + "\\(" * 20_000,
    "code that is slow to colour": "```c\na" + " " * 20_000 + "<\n```",
}


def abuse(stage: Stage) -> list[Check]:
    browser = stage.browser("customer")
    checks: list[Check] = []
    conversations = []
    for name, text in ANSWERS.items():
        stage.model.respond = say(text + "\n\nThe end.")
        run = stage.site.api.post("/api/v1/runs/", json={"agent": "assistant", "message": "Write it"}).json()
        start = time.perf_counter()
        stream = browser.get(f"/chat/runs/{run['id']}/changes/").text
        seconds = time.perf_counter() - start if "The end." in stream else float("inf")
        checks.append((f"Following {name} to the end, s", seconds, "<=", 10))
        conversations.append(run["conversation"])

    def open_them() -> list[float]:
        replies = [browser.get(f"/chat/conversations/{each}/turns/") for each in conversations]
        time.sleep(0.2)
        return [each.elapsed.total_seconds() if "The end." in each.text else float("inf") for each in replies]

    for name, times in zip(ANSWERS, zip(*stage.repeat(open_them), strict=True), strict=True):
        checks.append((f"Opening {name}, at worst, s", max(times), "<=", 1))
    return checks
