"""Queries for the reference job, whose agent uses none of the later features, against the first release.

python -m benchmarks.queries [--list]
"""

import json
import sys
from collections.abc import Sequence

from benchmarks.environments import FIRST_RELEASE, manage_of
from benchmarks.reference import QUESTION, model_server, reference_turn, report, site_for
from tests.support.site import MANAGE

# The site has no worker, so the run that is posted only waits, and the one from Python is driven here.
COUNT = """
import json, agents
from django.contrib.auth import get_user_model
from django.db import connection
from django.test import Client

def note(execute, statement, *rest):
    seen[part].append(statement)
    return execute(statement, *rest)

user = get_user_model().objects.get(username="customer")
client = Client(headers={{"Authorization": {key!r}, "Host": "127.0.0.1"}})
with connection.execute_wrapper(note):
    for _ in range(3):  # the first ones fill caches
        seen = {{"agents.run": [], "POST": [], "events": []}}
        part = "agents.run"
        run = agents.run("assistant", {question!r}, user=user)
        assert run.status == "succeeded"
        part = "POST"
        body = {{"agent": "assistant", "message": {question!r}}}
        assert client.post("/api/v1/runs/", body, content_type="application/json").status_code == 201
        part = "events"
        assert b"event: done" in client.get(f"/api/v1/runs/{{run.pk}}/events/").getvalue()
print(json.dumps(seen))
"""


def count(name: str, manage: Sequence[str]) -> int:
    with model_server() as model, site_for(model, manage) as site:
        model.respond = reference_turn
        code = COUNT.format(key=site.api.headers["Authorization"], question=QUESTION)
        seen: dict[str, list[str]] = json.loads(site.shell(code))
    print(f"{name}: {', '.join(f'{part} {len(statements)}' for part, statements in seen.items())}")
    if "--list" in sys.argv:
        print(json.dumps(seen, indent=1))
    return sum(map(len, seen.values()))


def main() -> None:
    before = count(FIRST_RELEASE, manage_of(FIRST_RELEASE))
    report(("Queries", count("This checkout", MANAGE), "<=", before))


if __name__ == "__main__":
    main()
