# These files are appended to those of the host.
# ruff: noqa: F821
import environ

DATABASES["default"] = {**environ.Env().db(), "ATOMIC_REQUESTS": True, "CONN_MAX_AGE": 60}
INSTALLED_APPS[0] = "agents.admin_site.GroupedAdminConfig"

CELERY_BROKER_URL = os.environ["REDIS_URL"]
# Only this app listens here, so a message from any other Celery app would never arrive.
CELERY_TASK_DEFAULT_QUEUE = "myco"

STEWARD["REDIS_URL"] = CELERY_BROKER_URL
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
