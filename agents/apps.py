from importlib import import_module, metadata

from django.apps import AppConfig
from django.core.exceptions import ImproperlyConfigured
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_started

from agents import feature, redis_address

# Modules that connect hooks, checks or periodic work when they are imported.
LISTENERS = [
    "agents.accounting.edits",
    "agents.checks",
    "agents.chat.titles",
    "agents.engine.prompting.tool_replies",
    "agents.reports.tools",
    "agents.reports.warnings",
    "agents.retention.receivers",
    "agents.services.configuration.keeper",
]


class AgentsConfig(AppConfig):
    name = "agents"
    label = "steward"
    verbose_name = "Steward"
    default_auto_field = "django.db.models.BigAutoField"

    def import_models(self) -> None:
        super().import_models()
        feature.import_all("models")

    def ready(self) -> None:
        from agents import engine
        from agents.conf import conf
        from agents.definitions import registry

        refuse_openai_agents()
        registry.discover()
        for module in LISTENERS:
            import_module(module)
        for each in feature.features():
            for chore, seconds in each.chores.items():
                engine.every(seconds, chore)
        if conf.REDIS_URL:
            refuse_other_than_redis(conf.REDIS_URL)
            engine.celery_app()
        # A process that serves real requests, unlike a command or a test client, is the embedded worker.
        for handler in (WSGIHandler, ASGIHandler):
            request_started.connect(engine.serve_embedded, sender=handler)


def refuse_other_than_redis(url: str) -> None:
    """Not a system check, because web servers run none."""
    try:
        redis_address.for_client(url)
    except ValueError:
        raise ImproperlyConfigured(f"STEWARD['REDIS_URL'] must be {redis_address.expected(url)}.") from None


def refuse_openai_agents() -> None:
    if any(metadata.distributions(name="openai-agents")):
        raise ImproperlyConfigured(
            "django-steward cannot share an environment with openai-agents: both install a package named "
            "`agents`, and pip lets one overwrite the other's files. Uninstall both, then install "
            "django-steward again. Do not run makemigrations before that."
        )
