"""Who may send the machine's own credentials where. Nothing here calls a model."""

import pytest
from django.core.exceptions import ValidationError

from agents.models import Provider
from agents.providers import KINDS
from agents.services.access import Actor
from agents.services.configuration.providers import save_provider
from tests.support.editor_fixtures import permit

PAGES = "/admin/steward/provider/"
REFUSAL = "only a superuser can choose it or its address"
HERE, THERE = "https://a.example.com/v1", "https://b.example.com/v1"

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.identity])
def test_only_a_superuser_chooses_an_identity_or_its_address(client, staff, superuser, kind):
    def post(page, **values):
        return client.post(
            f"{PAGES}{page}/", {"name": "main", "kind": kind, "base_url": HERE} | values, follow=True
        ).text

    client.force_login(permit(staff, "add_provider", "change_provider"))
    assert REFUSAL in post("add")
    post("add", kind="compatible")
    change = f"{Provider.objects.get().pk}/change"
    assert REFUSAL in post(change)

    client.force_login(superuser)
    assert "takes no key" in post(change, api_key="key")
    assert "This machine&#x27;s identity" in post(change)

    client.force_login(staff)
    assert REFUSAL in post(change, base_url=THERE)
    assert REFUSAL in post(change, kind="vertex" if kind != "vertex" else "azure_entra")
    post(change, name="renamed")
    assert Provider.objects.values_list("name", "kind", "base_url").get() == ("renamed", kind, HERE)


def test_an_identity_is_no_way_round_the_rule_for_variables(staff):
    provider = Provider.objects.create(name="main", kind="vertex", base_url=HERE)
    provider.api_key_env = "SECRET_KEY"
    with pytest.raises(ValidationError, match="Only a superuser can name"):
        save_provider(Actor(permit(staff, "change_provider")), provider)
