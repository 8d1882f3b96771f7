import json
import re

import pytest
from django.utils import timezone

from agents.features.channels import handling, sending
from agents.features.channels.models import Channel
from agents.transfer.importing import import_configuration
from tests.agents.storefront.conftest import work

whatsapp = pytest.mark.parametrize("shop", ["whatsapp"], indirect=True)
telegram = pytest.mark.parametrize("shop", ["telegram"], indirect=True)


def attempt_all(queue, channel):
    """What a worker does with a queue, on this thread, and without waiting for what is not yet due."""
    queue.rows.model.objects.filter(status="pending").update(due_at=timezone.now())
    count = 0
    while row := queue.claim(channel.pk):
        queue.rows.model.objects.filter(pk=row.pk, claim=row.claim).update(**queue._outcome(row))
        count += 1
    return count


class Shop:
    def __init__(self, vendor, client):
        self.vendor, self.client = vendor, client
        entry = {"name": "shop", "agent": "helper", **vendor.settings}
        import_configuration(json.dumps({"channels": [entry]}).encode())
        self.channel = Channel.objects.get()

    def deliver(self, delivery):
        body, headers = delivery
        return self.client.post("/channels/shop/", body, "application/json", headers=headers)

    def settle(self):
        """Returns the texts that went out."""
        before = len(self.vendor.sent)
        attempt_all(handling.queue, self.channel)
        work()
        attempt_all(sending.queue, self.channel)
        return [each.text for each in self.vendor.sent[before:]]

    def take(self, delivery):
        assert self.deliver(delivery).status_code == 200
        return self.settle()

    def say(self, text, **options):
        return self.take(self.vendor.write(text, **options))

    def link(self, user):
        self.client.force_login(user)
        assert self.client.post(address_in(self.say("/link")[0])).status_code == 302
        self.settle()


def address_in(text):
    return re.search(r"https?://\S+", text)[0]
