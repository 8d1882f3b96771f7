"""Staff who may configure agents, and a tool that they may not use."""

import pytest
from django.contrib.auth.models import Permission

from tools import registry, tool


def permit(user, *codenames):
    """Returns the user read anew, since permissions are cached on the object."""
    user.user_permissions.add(*Permission.objects.filter(codename__in=codenames))
    return type(user).objects.get(pk=user.pk)


@pytest.fixture
def agent_editor(staff):
    actions = ("view", "add", "change", "delete")
    names = [f"{action}_{model}" for action in actions for model in ("agent", "tone", "masterprompt")]
    return permit(staff, *names)


@pytest.fixture
def payroll_tool():
    """Takes the permission `delete_group`. Its `calls` lists what was paid."""
    calls = []

    @tool(effect="external", permission="auth.delete_group")
    def pay_salary(amount: int) -> str:
        """Pay a <b>salary</b> to an employee."""
        calls.append(amount)
        return "paid"

    pay_salary.calls = calls
    yield registry.register(pay_salary)
    registry.unregister("pay_salary")
