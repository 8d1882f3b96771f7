"""What the model reads beside a message: where and who the asker is, what is pending, and features' text.

It follows the message, and is not part of the system prompt, so that the provider's cache still hits.
"""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from django.utils import timezone, translation

from agents.engine.journal import floor
from agents.engine.journal.execution import Execution, page_of
from agents.engine.steps.question import Question
from agents.feature import features
from agents.models import Snapshot
from tools.plumbing import jsontext


def beside(execution: Execution, question: Question, message: str) -> str:
    added = [each.context(execution, question, message) for each in features()]  # which may take steps
    # A resumed run goes on with what its first request said, though the time and the facts have moved.
    if (first := execution.steps.get(execution.position)) and first.prompt_id:
        return Snapshot.load(first.prompt_id).content["instruction"]
    own = () if question.options.stateless else _own(execution)
    return "\n\n".join(filter(None, [*own, *added, question.format.instruction if question.format else ""]))


def _own(execution: Execution) -> Iterator[str]:
    root = execution.lease.run
    if page := page_of(root):
        yield f"[This message was written on a page of the site that is about: {jsontext.dumps(page)}]"
    if execution.config.agent.knows_user:
        yield f"[About the person asking: {jsontext.dumps(_about_asker(execution))}]"
    if pending := [step.key for step in floor.pending_calls(root)]:
        yield f"[Still pending from earlier, and not to be asked for again: {', '.join(pending)}]"


def _about_asker(execution: Execution) -> dict[str, object]:
    user, zone = execution.user, execution.lease.run.input.get("timezone")
    now = timezone.now().astimezone(ZoneInfo(zone) if zone else timezone.get_default_timezone())
    about: dict[str, object] = {"signed_in": bool(user and user.is_authenticated)}
    if about["signed_in"]:
        about["name"] = (getattr(user, "get_full_name", str)() or user.get_username())[:100]
    return about | {
        "language": translation.get_language(),
        "local_time": f"{now:%A %Y-%m-%d %H:%M} {now.tzinfo}",
    }
