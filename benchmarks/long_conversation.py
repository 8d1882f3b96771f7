"""Turn 1,000 of a conversation against turn 100, both filling the window.

python -m benchmarks.long_conversation
"""

import statistics
import tempfile
import time
from typing import Any

from django.apps import apps
from django.db import connection

import agents
from benchmarks.reference import PACE, become_a_site, model_server, report
from tests.support.model_server import say

ANSWER = "An answer of some length. " * 8
LENGTHS, WINDOW, AROUND = (100, 1000), 8000, 20  # each figure covers the turns this far to either side


def stored_bytes() -> int:
    total = 0
    with connection.cursor() as cursor:
        for model in apps.get_app_config("steward").get_models():
            lengths = " + ".join(
                f'coalesce(length("{field.column}"), 0)' for field in model._meta.concrete_fields
            )
            cursor.execute(f"SELECT coalesce(sum({lengths}), 0) FROM {model._meta.db_table}")
            total += cursor.fetchone()[0]
    return total


def main() -> None:
    with model_server() as model, tempfile.TemporaryDirectory() as home:
        model.respond = lambda body: ANSWER  # the turns that only lead up to the measured ones
        user = become_a_site(home, model.url, STEWARD_SETTINGS='{"MAX_RUNS_PER_MINUTE": 2000}')
        apps.get_model("steward", "Preset").objects.update(context_window=WINDOW)
        conversations: dict[int, Any] = {}

        def say_more(length: int) -> float:
            start = time.thread_time()  # the model server is a thread of this process
            question = "A question of some length. " * 8
            run = agents.run("assistant", question, user=user, conversation=conversations.get(length))
            if run.status != "succeeded":
                raise RuntimeError(f"A turn failed: {run.error}")
            conversations[length] = run.conversation_id
            return (time.thread_time() - start) * 1000

        def measure(length: int) -> tuple[float, int]:
            before, milliseconds = stored_bytes(), say_more(length)
            if len(model.requests[-1]["messages"]) >= 2 * (length - AROUND):
                raise RuntimeError("A conversation does not fill the window.")
            return milliseconds, stored_bytes() - before

        for length in LENGTHS:
            for _ in range(length - AROUND):
                say_more(length)
        model.respond = lambda body: say(ANSWER, delay=PACE)
        # The two take turns, so that the machine's moods reach both alike.
        rounds = [[measure(length) for length in LENGTHS] for _ in range(2 * AROUND)]
    times, sizes = ([statistics.median(row[n][part] for row in rounds) for n in (0, 1)] for part in (0, 1))
    print(
        f"Turns 100 and 1,000: {times[0]:.1f} and {times[1]:.1f} ms, {sizes[0]:.0f} and {sizes[1]:.0f} bytes"
    )
    # Ids and counters gain a digit, and nothing else may grow.
    report(("CPU", times[1] / times[0], "<=", 1.3), ("Bytes stored", sizes[1] / sizes[0], "<=", 1.02))


if __name__ == "__main__":
    main()
