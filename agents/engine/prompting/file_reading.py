"""Reading a file under the site's limits."""

from typing import Any

from django.utils.translation import gettext as _

from agents import documents
from agents.conf import conf
from agents.documents import formats, isolation
from agents.errors import Invalid, Throttled
from tools.plumbing.connections import release_connections

# Decoding this much takes a few milliseconds, so it need not wait behind anyone's PDFs.
SMALL_TEXT_BYTES = 100_000
RETRY_SECONDS = 5

_places = isolation.Places()


def read_file(
    user: Any, name: str, data: bytes, *, patient: bool = False, within: float | None = None
) -> documents.Document:
    """Raises `Invalid` with the cause, or `Throttled`. A `patient` caller waits as long as it takes.

    `within` is for a caller that has only so many seconds left, for waiting and reading together.
    """
    limits = {
        "max_unpacked_bytes": conf.MAX_UNPACKED_BYTES,
        "max_chars": conf.MAX_FILE_CHARS,
        "max_image_side": conf.MAX_IMAGE_SIDE,
        "max_image_bytes": conf.MAX_IMAGE_BYTES,
    }
    seconds, memory = conf.MAX_FILE_SECONDS, conf.MAX_FILE_MEMORY_BYTES
    queue, patience = (None, None) if patient else (conf.MAX_WAITING_FILES, conf.MAX_FILE_WAIT_SECONDS)
    if within is not None:
        seconds = min(seconds, round(within * 2 / 3, 1))
        patience = min(conf.MAX_FILE_WAIT_SECONDS, round(within / 3, 1))
    person = getattr(user, "pk", None)
    try:
        if len(data) <= SMALL_TEXT_BYTES and formats.is_plain_text(name, data):
            return documents.read(name, data, **limits)
        release_connections()
        with _places.take(person, size=conf.FILE_READERS, queue=queue, seconds=patience):
            return isolation.read_apart(name, data, seconds=seconds, max_memory_bytes=memory, **limits)
    except documents.UnreadableFile as error:
        raise Invalid(error.code, str(error)) from None
    except isolation.Busy as busy:
        message = {
            "own_queue": _("“%(name)s” was not read, since %(own)d of your files are waiting already."),
            "queue": _("“%(name)s” was not read, since %(all)d files are waiting already."),
            "patience": _("“%(name)s” was not read, since its turn did not come within %(seconds)g seconds."),
        }[busy.limit]
        waiting = conf.MAX_WAITING_FILES
        message %= {"name": name, "own": waiting // 2, "all": waiting, "seconds": patience or 0}
        raise Throttled("readers_busy", f"{message} {_('Send it again shortly.')}", RETRY_SECONDS) from None
