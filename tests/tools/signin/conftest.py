from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.signin_fixtures import connect
from tools.signin.models import Account
from tools.testing import call_tool


def whoami(user, tool="crm_whoami"):
    """Whose account the service saw, or else the error."""
    said = call_tool(tool, user=user)
    return said.get("message") or said["result"].get("user") or said["result"]["result"]


def expire():
    Account.objects.update(renew_at=timezone.now() - timedelta(seconds=1))


@pytest.fixture
def connected(client, owner, sign_in):
    connect(client, owner, sign_in)
    return sign_in


@pytest.fixture
def as_site(sign_in):
    sign_in.flow = "client_credentials"
    sign_in.save()
    return sign_in
