from importlib import import_module
from importlib.util import find_spec

from django.core.exceptions import ImproperlyConfigured

from agents.conf import conf
from agents.feature import Feature

QUEUE_SECONDS = 10


def _switched_on() -> Feature:
    if not (find_spec("opentelemetry") and find_spec("opentelemetry.sdk")):
        raise ImproperlyConfigured("TELEMETRY needs an extra: pip install 'django-steward[telemetry]'.")
    import_module(f"{__package__}.events").connect()
    return Feature(chores={import_module(f"{__package__}.metrics").measure_queue: QUEUE_SECONDS})


# While it is off, nothing else of this folder is imported.
feature = _switched_on() if conf.TELEMETRY else Feature()
