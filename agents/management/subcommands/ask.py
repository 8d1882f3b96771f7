import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from agents.conf import conf
from agents.engine import RunThreads, dispatch, keeper
from agents.errors import Conflict
from agents.management.accounts import find_user
from agents.management.terminal import inert
from agents.models import Run
from agents.principals import SITE
from agents.reports.figures import exact, superseded
from agents.services.access import Actor
from agents.services.runs import approvals, control
from agents.services.runs.citations import source_line
from agents.services.runs.describing import describe_notices, notice_line
from agents.services.runs.events import Event, follow
from agents.services.runs.starting import RunRequest, create_run
from agents.services.site import address
from agents.services.site.setup import DEMO_NOTICE, demo_is_active
from tools.plumbing import jsontext

HELP = "Run an agent and stream its answer to standard output."
WAITING = 3  # the exit status of a run that is left waiting for an approval or a time


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent")
    parser.add_argument("message", help="the message, or - to read it from standard input")
    parser.add_argument("--user", help="act as this user; default: the first superuser")
    parser.add_argument("--conversation", help="continue the conversation with this id")
    parser.add_argument("--attach", action="append", type=Path, default=[], metavar="FILE")


def handle(command: BaseCommand, **options: Any) -> None:
    actor = Actor(find_user(options["user"]) or SITE)
    request = RunRequest(
        agent=options["agent"],
        message=sys.stdin.read() if options["message"] == "-" else options["message"],
        conversation=options["conversation"],
        attachments=options["attach"],
        via="terminal",
    )
    try:
        run = create_run(actor, request)
    except OSError as error:
        raise CommandError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if demo_is_active() and not run.spec["preset"]:
        command.stderr.write(DEMO_NOTICE, style_func=str)
    try:
        Terminal(command, actor, run).watch()
    except KeyboardInterrupt:
        control.cancel_run(actor, run)
        raise CommandError("Cancelled.", returncode=130) from None


class Terminal:
    def __init__(self, command: BaseCommand, actor: Actor, run: Run) -> None:
        self.out, self.err, self.actor, self.run = command.stdout, command.stderr, actor, run
        self.mid_line = False
        # With no worker to hand it to, the run is driven here.
        self.pool = None if conf.REDIS_URL and control.worker_is_alive() else RunThreads(1)

    def watch(self) -> None:
        self.pool.submit(self.run.pk) if self.pool else dispatch(self.run.pk)
        for event in follow(self.actor, self.run):
            if event:
                self._show(event)
            elif self.pool and not self.pool.busy() and not keeper.stopping_since:
                self.pool.submit(self.run.pk)  # it may be parked for a retry

    def _show(self, event: Event) -> None:
        data = event.data
        if event.type == "text":
            self.out.write(inert(data["text"]), ending="")
            self.out.flush()
            self.mid_line = True
        elif event.type == "status" and "delay" in data:
            self._note(data["delay"]["message"])
            if data["status"] == "waiting":
                raise CommandError(f"A worker will take the run {self.run.pk} up then.", returncode=WAITING)
        elif event.type == "reset":
            self._note("(That answer was dropped.)")
        elif event.type == "tool_call":
            self._note(
                f"→ {data['tool']} {jsontext.dumps(data['arguments'])[:300] if 'arguments' in data else ''}"
            )
        elif event.type == "tool_result":
            self._note(f"← {jsontext.dumps(data.get('result', data['status']))[:300]}")
        elif event.type == "approval" and data["status"] == "pending":
            self._ask_approval(data)
        elif event.type == "done":
            self._note("\n".join(map(source_line, data["citations"])))
            self._show_notices()
            if data["status"] != "succeeded":
                raise CommandError(inert(self._failure()))

    def _show_notices(self) -> None:
        self.run.refresh_from_db()
        stated = address.stated()
        notices = describe_notices(self.run, lambda path: (stated or address.likely()) + path)
        self._note("\n".join(map(notice_line, notices)))
        if not stated and any("url" in each for each in notices):
            self._note("If the site has another address, enter it in the admin under Mail to approvers.")

    def _note(self, text: str) -> None:
        if self.mid_line:
            self.out.write("")
            self.mid_line = False
        if text:
            self.err.write(inert(text), style_func=str)

    def _ask_approval(self, approval: dict[str, Any]) -> None:
        self._note(f"{approval['label']} {jsontext.dumps(approval['arguments'])}\n{approval['why']}")
        for prefix, changes in (("", approval["changes"]), ("It said before: ", superseded(approval))):
            for change in changes:
                self._note(f"{prefix}{change['field']}: {exact(change['before'])} → {exact(change['after'])}")
        if not (approval["can_decide"] and sys.stdin.isatty()):
            message = f"The run {self.run.pk} is waiting for approval, in the chat page or the admin."
            raise CommandError(message, returncode=WAITING)
        self.err.write("Approve? [y/N] ", style_func=str, ending="")
        try:
            approvals.decide(self.actor, approval["id"], approve=input().strip().lower() in ("y", "yes"))
        except Conflict as error:  # the run goes on, perhaps with a new approval
            self._note(str(error))

    def _failure(self) -> str:
        self.run.refresh_from_db()
        if self.run.status == "cancelled":
            return "The run was cancelled."
        return f"{self.run.error_code}: {self.run.error_message}"
