"""Ways to leave text in the database, and to find where it still is."""

from datetime import timedelta

from django.apps import apps
from django.core.files.base import ContentFile
from django.db.models import F

import agents
from agents.engine.journal.ending import Ending, stop
from agents.models import Attachment, Conversation, Run
from agents.testing import ScriptedModel, call, decide
from tests.support.agent_kit import make_agent


def where(word):
    """Every column of Steward's that holds the word."""
    return {
        f"{model.__name__}.{column}"
        for model in apps.get_app_config("steward").get_models()
        for row in model.objects.values()
        for column, value in row.items()
        if word in str(value)
    }


def age(days):
    earlier = timedelta(days=days)
    Run.objects.update(finished_at=F("finished_at") - earlier)
    Conversation.objects.update(updated_at=F("updated_at") - earlier)
    Attachment.objects.update(created_at=F("created_at") - earlier)


def eventful_run(user, **options):
    """A file, a child run and an approved mail. Each piece of text holds "private". Needs `sent`."""
    make_agent("mail", name="courier")
    make_agent(delegates=["courier"])
    file = ContentFile(b"private-file", name="notes.txt")
    turns = [call("ask_courier", message="private-task"), call("mail", to="private-address")]
    with ScriptedModel(*turns, "private-report", "private-answer"):
        run = agents.run("helper", "private-question", user=user, attachments=[file], **options)
        run = decide(run, user, reason="private-reason")
    assert run.answer == "private-answer"
    return run


def run_with_unknown_outcome(user):
    make_agent("mail")
    with ScriptedModel(call("mail", to="private-address")):
        run = agents.run("helper", "private-question", user=user, stateless=True)
    run.steps.filter(kind="tool").update(status="running")  # as if it had been approved and were under way
    stop(run.pk, Ending("cancelled"))
    return run.steps.get(status="unknown")
