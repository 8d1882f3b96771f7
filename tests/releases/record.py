"""Keeps what a release wrote and answered, for every later release to be tested against.

    python -m tests.releases.record CHECKOUT tests/releases/format_N

The checkout's code runs in this environment. PostgreSQL must be installed.
"""

import hashlib
import json
import re
import shutil
import sys
import uuid
from pathlib import Path
from string import Template

from tests.releases.record_public import serve_the_public
from tests.releases.site import (
    HERE,
    PROVIDER_KEY,
    RECORDED_AT,
    WEBHOOK_SECRET,
    DeskSite,
    ask,
    can_run_again,
    ended,
    post,
    read,
)
from tests.support.services import Postgres, wait_until
from tests.support.site import PASSWORD

UPLOAD = "Pesanan A-1: dua kopi ☕, it's 100% paid.\n"
PEOPLE_AND_VERSIONS = f"""
from django.apps import apps
from django.contrib.auth.models import Group, User
from django.core.management import call_command
from agents.services import configuration, versions
from agents.services.access import Actor

admin = Actor(User.objects.create_superuser("admin", password={PASSWORD!r}))
call_command("steward", "import", "site.yaml")
User.objects.create_user("ana", password={PASSWORD!r}).groups.add(Group.objects.get())
helper = apps.get_model("steward.Agent").objects.get(name="helper")
second = {{"system_prompt": "The second prompt."}}
helper = configuration.save_agent(admin, second, agent=helper, note="Reworded")
versions.save_draft(admin, helper, {{"system_prompt": "The drafted prompt."}})
apps.get_model("desk.Note").objects.create(text="Call the baker")
"""
COUNT_DELIVERIES = """
from django.apps import apps
print(apps.get_model("steward.WebhookDelivery").objects.count())
"""
# Paths that the manual names in passing, such as those for a host's settings.
PATHS_THAT_IMPORT = """
import contextlib, pkgutil
for path in {paths!r}:
    with contextlib.suppress(ImportError, AttributeError):
        pkgutil.resolve_name(path)
        print(path)
"""


def main(checkout, folder):
    folder.mkdir()
    with Postgres() as postgres:
        for name, server in ("sqlite", None), ("postgresql", postgres):
            with DeskSite(now=RECORDED_AT, postgres=server, checkout=checkout) as site:
                record_site(site, folder / name)
    shutil.copy(checkout / "tests/public_surface.txt", folder)
    (folder / "migrations.sha256").write_text(migration_hashes(checkout))
    pages = [page for page in checkout.glob("docs/*.md") if page.name != "architecture.md"]
    manual = "\n".join(page.read_text("utf-8") for page in [checkout / "README.md", *pages])
    paths = sorted(set(re.findall(r"(?<![\w./])(?:agents|tools)(?:\.\w+)+", manual)))
    with DeskSite(now=RECORDED_AT, checkout=checkout) as site:
        (folder / "import_paths.txt").write_text(site.python(PATHS_THAT_IMPORT.format(paths=paths)))


def migration_hashes(checkout):
    apps = ("agents", "tools", "examples/shop")
    files = sorted(file for app in apps for file in checkout.glob(f"{app}/migrations/[0-9]*.py"))
    return "".join(f"{digest(file)}  {file.relative_to(checkout).as_posix()}\n" for file in files)


def digest(file):
    """Read as text, because git may change the line ends."""
    return hashlib.sha256(file.read_text("utf-8").encode()).hexdigest()


def record_site(site, folder):
    keys = configure(site)
    site.receiver.answer(status=503)  # so that every delivery stays pending
    site.start()
    clients = {name: site.client(key) for name, key in keys.items()}
    clients["browser"] = site.log_in("admin")
    recorded = {"addresses": site.addresses, "keys": keys}
    recorded |= converse(site, clients["ana"])
    recorded["repeatable"] = send_with_idempotency_keys(clients["ana"])
    recorded["waiting"] = leave_waiting(clients["ana"])
    recorded["public"] = serve_the_public(site, clients)
    keys["visitor"] = recorded["public"]["token"]
    clients["visitor"] = site.client(keys["visitor"])
    call_a_tool_directly(clients["ana"])
    bulk_export = run_in_bulk(clients["browser"])
    site.manage("steward", "eval", "helper", "--user", "admin")

    runs = read(clients["admin"], "/api/v1/runs/")["results"]
    for run in runs:
        if run["id"] not in recorded["waiting"].values():
            assert ended(clients["admin"], run["id"])["status"] == "succeeded", run
    deliveries = int(site.python(COUNT_DELIVERIES))
    wait_until(lambda: len(site.events()) == deliveries, what="the first attempt of each delivery")
    recorded["deliveries"] = {key: request.json() for key, request in site.events().items()}
    recorded["can_run_again"] = {run["id"]: can_run_again(clients["browser"], run["id"]) for run in runs}
    answered = [(name, *answer) for name in keys for answer in answers(clients[name]).items()]
    answered.append(("browser", bulk_export, read(clients["browser"], bulk_export)))
    site.stop()

    folder.mkdir()
    site.dump(folder)
    site.manage("steward", "export", str(folder / "export.yaml"))
    (folder / "recorded.json").write_text(json.dumps(recorded, indent=1) + "\n")
    (folder / "answers.jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in answered))


def configure(site):
    """Returns each user's API key."""
    addresses = dict(zip(("model", "receiver", "whatsapp", "depot"), site.addresses, strict=True))
    text = Template((HERE / "site.yaml").read_text("utf-8")).safe_substitute(
        addresses, provider_key=PROVIDER_KEY, webhook_secret=WEBHOOK_SECRET
    )
    (site.directory / "site.yaml").write_text(text, "utf-8")
    site.manage("migrate")
    site.manage("migrate", "--run-syncdb")
    site.python(PEOPLE_AND_VERSIONS)
    scopes = {"admin": "all", "ana": "run"}
    return {name: site.manage("steward", "key", name, "--scope", scopes[name]).strip() for name in scopes}


def converse(site, api):
    """Two turns in the chat, which also start a run that names the conversation."""
    chat = site.log_in("ana")
    chat.headers["X-Steward-Chat"] = "1"
    upload = post(chat, "/api/v1/uploads/", files={"file": ("order é.txt", UPLOAD.encode())})["id"]
    conversation = ask(chat, "helper", "Read my order", attachments=[upload])["conversation"]
    path = f"/api/v1/conversations/{conversation}/"
    wait_until(lambda: read(api, path)["title"].startswith("About"), what="the title")
    run = ask(chat, "helper", "Add 40 and 2", conversation=conversation)
    post(chat, f"/api/v1/runs/{run['id']}/feedback/", json={"rating": "up", "comment": "Quick"})
    return {"conversation": conversation, "upload": {"id": upload, "text": UPLOAD}}


def send_with_idempotency_keys(api):
    bodies = {
        "/api/v1/runs/": {
            "agent": "helper",
            "message": "Only once",
            "data": {"b": 1.5, "a": "é"},
            "wait": 60,
        },
        "/openai/v1/chat/completions": {"model": "helper", "messages": [{"role": "user", "content": "Once"}]},
    }
    requests = [
        {"url": url, "json": body, "headers": {"Idempotency-Key": url}} for url, body in bodies.items()
    ]
    return [
        {"request": request, "reply": api.post(**request).raise_for_status().json()} for request in requests
    ]


def leave_waiting(api):
    runs = {"cashier": ask(api, "cashier", "Settle A-1"), "shipper": ask(api, "shipper", "Ship A-1")}
    runs["quote"] = ask(api, "quote", "Quote A-2")
    assert all(run["status"] == "waiting" for run in runs.values()), runs
    return {name: run["id"] for name, run in runs.items()}


def call_a_tool_directly(api):
    call = {"name": "calculate", "arguments": {"operation": "add", "a": 1, "b": 2}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    reply = post(api, "/mcp/", json=body, headers={"Accept": "application/json, text/event-stream"})
    assert not reply["result"].get("isError"), reply


def run_in_bulk(browser):
    """Returns the path of the results as CSV."""
    form = {"action": "run_agent", "_selected_action": 1, "agent": "helper", "instruction": "Sort it"}
    reply = browser.post("/admin/desk/note/", data={**form, "sent": "text", "token": str(uuid.uuid4())})
    return reply.headers["Location"].replace("/change/", "/export/")


def answers(api):
    """All that this key can read about what is stored, by path."""
    found = {}

    def get(path):
        found[f"/api/v1/{path}"] = read(api, f"/api/v1/{path}")
        return found[f"/api/v1/{path}"]

    runs = [run["id"] for run in get("runs/")["results"]]
    for run in runs:
        runs += [step["child"] for step in get(f"runs/{run}/steps/")["results"] if step["child"]]
        if get(f"runs/{run}/")["finished_at"]:
            get(f"runs/{run}/events/")
    for conversation in get("conversations/")["results"]:
        get(f"conversations/{conversation['id']}/messages/")
    get("approvals/?status=all")
    for path in "usage/?by=day,agent,user,model,preset,module,action", "memories/":
        if api.get(f"/api/v1/{path}").is_success:  # not for a visitor
            get(path)
    if api.get("/api/v1/presets/").is_success:
        get("presets/")
        get("agents/?configured=true")
        get("knowledge/policies/documents/")
        for handover in get("handovers/")["results"]:
            get(f"handovers/{handover['id']}/messages/")
            get(f"handovers/{handover['id']}/notes/")
    return found


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
