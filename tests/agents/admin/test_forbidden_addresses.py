"""An address that could never be reached is refused when it is saved. Nothing here sends a request."""

import socket

import pytest
from django.core.exceptions import ValidationError

from agents.features.webhooks.models import Webhook
from agents.transfer.document import BadFile
from agents.transfer.importing import import_configuration
from tools.models import HttpSource, McpServer

pytestmark = pytest.mark.django_db

FIELDS = {
    Webhook: {},
    HttpSource: {"audience": "staff", "description": "Stock.", "method": "GET"},
    McpServer: {"audience": "staff"},
}


@pytest.fixture(autouse=True)
def _no_lookups(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("A name was looked up."))


@pytest.mark.parametrize("model", FIELDS)
@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "2130706433", "[::1]", "10.0.0.1", "LocalHost."])
def test_it_is_refused_unless_the_site_allows_it(model, host, configure):
    row = model(name="crm", url=f"http://{host}:1/in", **FIELDS[model])
    with pytest.raises(ValidationError) as refusal:
        row.full_clean()
    assert "HTTP_ALLOWED_HOSTS" in refusal.value.message_dict["url"][0]
    configure(HTTP_ALLOWED_HOSTS=[f"{host.rstrip('.')}:1"])
    row.full_clean()


@pytest.mark.parametrize("model", FIELDS)
def test_a_row_whose_address_is_no_longer_allowed_can_still_be_switched_off(model):
    row = model.objects.create(name="crm", url="http://127.0.0.1:1/in", **FIELDS[model])
    row.active = False
    row.full_clean()
    row.url = "http://127.0.0.1:2/in"
    with pytest.raises(ValidationError, match="HTTP_ALLOWED_HOSTS"):
        row.full_clean()


def test_the_form_and_an_import_say_why(boss):
    form = {"name": "crm", "url": "http://127.0.0.1:1/in", "events": ["run.failed"]}
    assert "HTTP_ALLOWED_HOSTS" in boss.post("/admin/steward/webhook/add/", form).text
    with pytest.raises(BadFile, match="HTTP_ALLOWED_HOSTS"):
        import_configuration(b"webhooks: [{name: crm, url: 'http://127.0.0.1:1/in'}]")
    assert not Webhook.objects.exists()
