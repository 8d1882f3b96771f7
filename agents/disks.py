"""Whether the disks that this process writes to have room."""

import errno
import shutil
import tempfile
from pathlib import Path

from django.conf import settings
from django.core.files.storage import FileSystemStorage, storages
from django.db import connection

from agents.conf import conf

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def uploads_folder() -> Path | None:
    """None if uploads are not kept on a disk."""
    storage = storages[conf.STORAGE]
    return Path(storage.location) if isinstance(storage, FileSystemStorage) else None


def has_room(folder: Path, size: int = 0) -> bool:
    """Whether so many bytes would leave the reserve alone."""
    usage = shutil.disk_usage(_existing(folder))
    return usage.free - size >= min(conf.MIN_FREE_DISK_BYTES, usage.total // 10)


def full_folders() -> list[Path]:
    """Among those for uploads, for large requests while they arrive, and for a SQLite database."""
    folders = [uploads_folder(), Path(settings.FILE_UPLOAD_TEMP_DIR or tempfile.gettempdir())]
    if connection.vendor == "sqlite" and not connection.is_in_memory_db():  # type: ignore[attr-defined]
        folders.append(Path(connection.settings_dict["NAME"]).absolute().parent)
    return [folder for folder in dict.fromkeys(folders) if folder and _is_full(folder)]


def _is_full(folder: Path) -> bool:
    """The figures show neither a quota nor a lack of inodes, so a byte is written too."""
    try:
        with tempfile.TemporaryFile(dir=_existing(folder), buffering=0) as probe:
            probe.write(b"x")
    except OSError as error:
        if error.errno in NO_ROOM:
            return True
    return not has_room(folder)


def _existing(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if each.exists())
