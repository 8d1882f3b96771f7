from io import StringIO
from types import SimpleNamespace

import pytest
from django.core.management import call_command


@pytest.fixture
def shop(db, django_user_model):
    """The demo's accounts by name, and what the command printed."""
    output = StringIO()
    call_command("shop_demo", stdout=output)
    users = {user.username: user for user in django_user_model.objects.all()}
    return SimpleNamespace(**users, output=output.getvalue())
