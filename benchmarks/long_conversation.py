"""Turn 1,000 of a conversation against turn 100, both filling the window.

python -m benchmarks.long_conversation
"""

import statistics
import tempfile
import time

from django.apps import apps
from django.db import connection

import agents
from benchmarks.reference import become_a_site, report
from tests.support.model_server import ModelServer

WINDOW, AROUND = 8000, 20  # each figure covers the turns this far to either side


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
    cpu, stored = {}, {}
    with ModelServer(flavour=None) as model, tempfile.TemporaryDirectory() as home:
        model.respond = lambda body: "An answer of some length. " * 8
        user = become_a_site(home, model.url)
        apps.get_model("steward", "Preset").objects.update(context_window=WINDOW)
        conversation = None
        for turn in range(1, 1001 + AROUND):
            start = time.thread_time()  # the model server is a thread of this process
            run = agents.run(
                "assistant", "A question of some length. " * 8, user=user, conversation=conversation
            )
            cpu[turn], conversation = time.thread_time() - start, run.conversation
            if run.status != "succeeded" or (
                turn >= 100 - AROUND and len(model.requests.pop()["messages"]) > turn * 2 - 2
            ):
                raise RuntimeError(f"Turn {turn} failed or did not fill the window.")
            if abs(turn - 100) == AROUND or abs(turn - 1000) == AROUND:
                stored[turn] = stored_bytes()
    times = [
        statistics.median(cpu[n] for n in range(turn - AROUND, turn + AROUND)) * 1000 for turn in (100, 1000)
    ]
    sizes = [(stored[turn + AROUND] - stored[turn - AROUND]) / (2 * AROUND) for turn in (100, 1000)]
    print(
        f"Turns 100 and 1,000: {times[0]:.1f} and {times[1]:.1f} ms, {sizes[0]:.0f} and {sizes[1]:.0f} bytes"
    )
    # Ids and counters gain a digit, and nothing else may grow.
    report(("CPU", times[1] / times[0], "<=", 1.3), ("Bytes stored", sizes[1] / sizes[0], "<=", 1.02))


if __name__ == "__main__":
    main()
