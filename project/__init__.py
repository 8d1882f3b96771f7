"""The standalone site. A host project installs the two apps and needs nothing from here.

The wheel ships this package as `steward_site`, because many hosts have a `project` of their own. So its
modules refer to each other by relative imports and `__package__`, never by name.
"""

# Creating the Celery app first binds every shared task to it, in web processes too.
from .celery import app as celery_app

__all__ = ["celery_app"]
