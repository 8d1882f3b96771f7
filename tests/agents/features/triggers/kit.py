import json
import uuid

from django.urls import reverse

from agents.features.triggers import following, starting
from agents.features.triggers.models import Firing, Trigger
from agents.models import Run
from agents.services.runs.control import wait_for
from agents.testing import finish

ON_TICKETS = {"event": "create", "model": "shop.Ticket", "fields": ["subject", "message"]}
NOTING = {**ON_TICKETS, "write_back": {"staff_notes": "note"}}


def make_trigger(user, name="triage", **fields):
    trigger = Trigger(name=name, run_as=user, **{"agent": "sorter", "message": "Sort it.", **fields})
    trigger.full_clean()
    trigger.save()
    return trigger


def note(text):
    """The model's turn for a trigger that is `NOTING`."""
    return json.dumps({"note": text})


def drive():
    runs = list(Run.objects.filter(status__in=("queued", "running"), root=None).order_by("created_at"))
    for run in runs:
        wait_for(finish(run), 30)
    return bool(runs)


def follow():
    """A worker's part after the runs, on this thread, which alone sees the test's transaction."""
    count = 0
    for pk in Trigger.objects.values_list("pk", flat=True):
        while firing := following.queue.claim(pk):
            count += 1
            Firing.objects.filter(pk=firing.pk, claim=firing.claim).update(**following.queue._outcome(firing))
    return count


def work():
    """All that workers would do, until nothing is left."""
    for _ in range(20):
        starting.start_waiting()
        if not drive() + follow():
            return
    raise AssertionError("The triggers keep setting each other off.")


def outcomes(trigger=None):
    firings = trigger.firings if trigger else Firing.objects
    return list(firings.order_by("created_at").values_list("outcome", flat=True))


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def page(trigger):
    return reverse("admin:steward_trigger_firings", args=[trigger.pk])


def press(client, trigger, button, **values):
    return client.post(page(trigger), {"do": button, "token": uuid.uuid4(), **values}, follow=True)
