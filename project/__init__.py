"""The standalone site. A host project installs the two apps and needs nothing from here."""

# Creating the Celery app first binds every shared task to it, in web processes too.
from project.celery import app as celery_app

__all__ = ["celery_app"]
