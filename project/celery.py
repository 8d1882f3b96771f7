"""The site's Celery app. Its configuration is the `CELERY_` part of the settings."""

import os

from celery import Celery

# Every entry point of the site passes through here, since the package imports this module.
os.environ.setdefault("DJANGO_SETTINGS_MODULE", f"{__package__}.settings")

app = Celery("steward")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
