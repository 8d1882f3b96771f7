from importlib import import_module, metadata

from django.apps import AppConfig
from django.core.exceptions import ImproperlyConfigured
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_started

# Modules that connect receivers, checks or periodic work when they are imported.
LISTENERS = [
    "agents.checks",
    "agents.chat.titles",
    "agents.evals.receivers",
    "agents.reports.runs",
    "agents.reports.tools",
    "agents.reports.warnings",
    "agents.retention.receivers",
    "agents.webhooks.receivers",
]


class AgentsConfig(AppConfig):
    name = "agents"
    label = "steward"
    verbose_name = "Steward"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from agents.conf import conf
        from agents.definitions import registry
        from agents.engine.worker import dispatch

        refuse_openai_agents()
        registry.discover()
        for module in LISTENERS:
            import_module(module)
        if conf.REDIS_URL:
            dispatch.celery_app()
        # A process that serves real requests, unlike a command or a test client, is the embedded worker.
        for handler in (WSGIHandler, ASGIHandler):
            request_started.connect(dispatch.serve_embedded, sender=handler)


def refuse_openai_agents() -> None:
    if any(metadata.distributions(name="openai-agents")):
        raise ImproperlyConfigured(
            "django-steward cannot share an environment with openai-agents: both install a package named "
            "`agents`, and pip lets one overwrite the other's files. Uninstall both, then install "
            "django-steward again. Do not run makemigrations before that."
        )
