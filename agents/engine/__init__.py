"""Runs an agent. Start reading at `loop`. The rest of Steward imports only the names below."""

from agents.engine.journal import conversations, floor, observers
from agents.engine.journal.ending import Ending, stop
from agents.engine.journal.execution import INTERRUPTED, Execution, tool_context
from agents.engine.journal.lease import LONG_AGO
from agents.engine.journal.waiting import ask_anew, resolve_approval, resume, withdraw
from agents.engine.live.channels import channel, stretched
from agents.engine.live.pieces import CHANGED, STEPPED, Texts
from agents.engine.prompting.attachments import gather_files
from agents.engine.prompting.file_reading import read_file
from agents.engine.prompting.logged_history import LoggedHistory, logged_history, request_gaps
from agents.engine.prompting.transcript import Transcript
from agents.engine.prompting.uploads import DiskFull, delete_unsent, hold_for_sending, no_stray_uploads
from agents.engine.steps import meter
from agents.engine.steps.kinds import CallStep
from agents.engine.steps.line import NOT_WAITING, waiting_in_place
from agents.engine.steps.own_tool import OwnTool
from agents.engine.steps.question import Question
from agents.engine.steps.replay import NOT_RECORDED, Recording, recorded_name
from agents.engine.steps.tool_calls import run_calls
from agents.engine.steps.toolbox import LOADER, Toolbox
from agents.engine.worker import ushering
from agents.engine.worker.chores import Chore, every
from agents.engine.worker.dispatch import (
    TASK,
    celery_app,
    dispatch,
    send_to_celery,
    serve_embedded,
)
from agents.engine.worker.due_work import NotDone, WorkQueue
from agents.engine.worker.keeper import Service, keeper
from agents.engine.worker.runner import drive
from agents.engine.worker.sweep import Due, recover_abandoned
from agents.engine.worker.turns import RunThreads, drive_next
from agents.engine.worker.without_hints import stand_in_for_hints

__all__ = [
    "CHANGED",
    "INTERRUPTED",
    "LOADER",
    "LONG_AGO",
    "NOT_RECORDED",
    "NOT_WAITING",
    "STEPPED",
    "TASK",
    "CallStep",
    "Chore",
    "DiskFull",
    "Due",
    "Ending",
    "Execution",
    "LoggedHistory",
    "NotDone",
    "OwnTool",
    "Question",
    "Recording",
    "RunThreads",
    "Service",
    "Texts",
    "Toolbox",
    "Transcript",
    "WorkQueue",
    "ask_anew",
    "celery_app",
    "channel",
    "conversations",
    "delete_unsent",
    "dispatch",
    "drive",
    "drive_next",
    "every",
    "floor",
    "gather_files",
    "hold_for_sending",
    "keeper",
    "logged_history",
    "meter",
    "no_stray_uploads",
    "observers",
    "read_file",
    "recorded_name",
    "recover_abandoned",
    "request_gaps",
    "resolve_approval",
    "resume",
    "run_calls",
    "send_to_celery",
    "serve_embedded",
    "stand_in_for_hints",
    "stop",
    "stretched",
    "tool_context",
    "waiting_in_place",
    "withdraw",
]

ushering.connect()
