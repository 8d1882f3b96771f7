"""The site's own address, for a link that is written outside any request."""

from django.conf import settings

from agents.feature import features

LOCAL = ("localhost", "127.0.0.1", "[::1]", "testserver")


def stated() -> str:
    """What an administrator has entered, or nothing."""
    return next(filter(None, (each.site_address() for each in features())), "").rstrip("/")


def likely() -> str:
    """The first public name that the site answers to, or else where a development server listens."""
    names = (host.lstrip(".") for host in settings.ALLOWED_HOSTS if host != "*")
    return next((f"https://{name}" for name in names if name not in LOCAL), "http://127.0.0.1:8000")
