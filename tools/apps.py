from django.apps import AppConfig


class ToolsConfig(AppConfig):
    name = "tools"
    label = "steward_tools"
    verbose_name = "Steward tools"
    default_auto_field = "django.db.models.BigAutoField"
