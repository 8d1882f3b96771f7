from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"
    label = "steward"
    verbose_name = "Steward"
    default_auto_field = "django.db.models.BigAutoField"
