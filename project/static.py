"""Static files, served from where the apps keep them so that there is no `collectstatic` step."""

from typing import Any

from django.conf import settings
from django.contrib.staticfiles import finders


def with_static_files(server: Any, application: Any) -> Any:
    """Put one of ServeStatic's two servers in front of Django.

    Its middleware is async only, and would send every WSGI request through an event loop.
    """
    wrapped = server(application, autorefresh=settings.DEBUG, allow_all_origins=False)
    storages = [storage for finder in finders.get_finders() for _path, storage in finder.list(None)]
    # Django prefers the first directory that has a file, and ServeStatic the last.
    for storage in reversed(dict.fromkeys(storages)):
        wrapped.add_files(
            storage.location, prefix=f"{settings.STATIC_URL}{getattr(storage, 'prefix', None) or ''}"
        )
    return wrapped
