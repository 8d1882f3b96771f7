from django.apps import AppConfig
from django.core.checks import register
from django.db.models import Field

from tools import registry
from tools.checks import check_tools
from tools.plumbing.searching import ContainsInAnyCase


class ToolsConfig(AppConfig):
    name = "tools"
    label = "steward_tools"
    verbose_name = "Steward tools"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        Field.register_lookup(ContainsInAnyCase, "steward_icontains")
        registry.discover()
        register(check_tools, "steward")
