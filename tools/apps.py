from django.apps import AppConfig
from django.core.checks import register

from tools import registry
from tools.checks import check_tools


class ToolsConfig(AppConfig):
    name = "tools"
    label = "steward_tools"
    verbose_name = "Steward tools"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        registry.discover()
        register(check_tools, "steward")
