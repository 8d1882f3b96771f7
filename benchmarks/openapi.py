"""Imports each OpenAPI document of a folder, and checks generated calls against the document.

python -m benchmarks.openapi FOLDER [CALLS_FOR_EACH_TOOL]

Every request goes to a server on loopback, whatever server a document names.
"""

import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from django.conf import settings

from benchmarks.reference import become_a_site, report

CALLS = 5


def prove(name: str, path: Path, server: Any, calls: int) -> Counter[str]:
    from tests.support.openapi_calls import Judge, exercise
    from tools import registry
    from tools.openapi import credentials, importing, reading

    start, data = time.perf_counter(), path.read_bytes()
    api = importing.read(name, data, server.url)
    entered = dict.fromkeys(credentials.used_by(api.drafts), "user:password")
    merges = importing.save(
        name, api, {each.id for each in api.drafts}, audience="anyone", entered=entered
    ).merges
    seconds, counts = time.perf_counter() - start, Counter(operations=len(merges))
    judge, tools = Judge(reading.parse(data), server.url), registry.all_tools()
    for merge in merges:
        if merge.problem:
            print(f"  {merge.draft.id} is skipped. {merge.problem}")
            continue
        made, faults = exercise(tools[merge.row.name], server, calls), []
        for args, received in made:
            try:
                counts[f"passed {judge.check(merge.draft.route, args, received)}"] += 1
            except Exception as error:
                faults.append(f"{received.target} {received.body[:200]!r}: {error!r} {error.__cause__}"[:700])
        counts.update(tools=1, usable=not faults, calls=len(made), invalid=len(faults))
        if faults:
            print(f"  {merge.draft.id} made {len(faults)} invalid calls, such as {faults[0]}")
    print(
        f"{path.name}: imported in {seconds:.1f} s;",
        ", ".join(f"{n} {key}" for key, n in counts.items()),
        flush=True,
    )
    return counts


def main() -> None:
    warnings.filterwarnings("ignore", "Unsupported scheme type")  # openapi-core does not check OAuth tokens
    paths = [
        path for path in sorted(Path(sys.argv[1]).iterdir()) if path.suffix in (".json", ".yaml", ".yml")
    ]
    calls = int(sys.argv[2]) if sys.argv[2:] else CALLS
    with tempfile.TemporaryDirectory() as home:
        become_a_site(home, "http://127.0.0.1:1/v1")
        from tests.support.remote_fixtures import WebServer

        with WebServer() as server:
            settings.STEWARD["HTTP_ALLOWED_HOSTS"] = [f"127.0.0.1:{server.port}"]
            results = {path: prove(f"api{index}", path, server, calls) for index, path in enumerate(paths)}
    largest = max(results, key=lambda path: results[path]["operations"])
    report(
        ("Documents without a usable tool", sum(not each["usable"] for each in results.values()), "<=", 0),
        (
            f"Usable share of {largest.name}",
            results[largest]["usable"] / results[largest]["operations"],
            ">=",
            0.95,
        ),
        ("Invalid calls", sum(each["invalid"] for each in results.values()), "<=", 0),
    )


if __name__ == "__main__":
    main()
