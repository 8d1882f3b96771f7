from django.utils.translation import gettext_lazy as _

from agents.models import Agent


class Workflow(Agent):
    """An agent with steps. This gives it pages and a list in the file; it is saved as an `Agent`."""

    class Meta:
        proxy = True
        verbose_name = _("workflow")
        verbose_name_plural = _("workflows")
        default_permissions = ()  # those of agents apply
