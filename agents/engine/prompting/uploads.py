"""Keeping a file: within its owner's quota, off the last of the disk, and never without its row."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from django.contrib.auth import get_user_model
from django.core.files.base import ContentFile
from django.db import Error, transaction
from django.db.models import F, Q, QuerySet, Sum
from django.db.models.functions import Greatest
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import disks
from agents.conf import conf
from agents.errors import Invalid, NotFound
from agents.models import Attachment
from agents.principals import Principal

logger = logging.getLogger("steward.engine")

DAY = timedelta(days=1)
SMALLEST_BYTES = 50 * 1024  # what any file counts as, which limits their number too
WEIGHT = Greatest(F("size") + F("text_size"), SMALLEST_BYTES)

_new: ContextVar[tuple[list[Attachment], ...]] = ContextVar("new_uploads", default=())


class OverQuota(Invalid):
    status = 413


class DiskFull(Invalid):
    status = 507

    def __init__(self) -> None:
        super().__init__("disk_full", _("The site has no room for more files. Please tell its staff."))


def require_room(owner: Principal, size: int) -> list[Any]:
    """Returns the ids of the abandoned uploads that would have to go, oldest first."""
    folder = disks.uploads_folder()
    if folder and not disks.has_room(folder, size):
        raise DiskFull
    if not owner.is_person:
        return []
    size, yesterday = max(size, SMALLEST_BYTES), timezone.now() - DAY
    # Anyone can be many visitors, so they all share these quotas.
    own = Attachment.objects.filter(Q(visitor__isnull=False) if owner.visitor else Q(user=owner.user))
    if _weight(own.filter(created_at__gte=yesterday)) + size > conf.MAX_UPLOAD_BYTES_PER_DAY:
        text = _("You can upload %s within 24 hours. Try again later, or delete a conversation with files.")
        raise OverQuota("upload_quota_exceeded", text % filesizeformat(conf.MAX_UPLOAD_BYTES_PER_DAY))
    unsent = own.filter(runs=None)
    excess, abandoned = _weight(unsent) + size - conf.MAX_UNSENT_UPLOAD_BYTES, []
    old = unsent.filter(created_at__lt=yesterday).order_by("created_at")
    for key, weight in old.values_list("pk", WEIGHT) if excess > 0 else ():
        if excess > 0:
            excess -= weight
            abandoned.append(key)
    if excess > 0:
        text = _(
            "Files that you have not sent yet can take %s at most, with the text that is read from them. "
            "Send or remove some, or try again tomorrow, when older ones make way."
        )
        raise OverQuota("upload_quota_exceeded", text % filesizeformat(conf.MAX_UNSENT_UPLOAD_BYTES))
    return abandoned


def keep(upload: Attachment, data: bytes) -> Attachment:
    """The row comes first, so whatever a crash leaves on the disk is counted, and can be deleted."""
    upload.text_size = len(upload.text.encode())
    upload.file = name = upload.file.field.generate_filename(upload, "attachment")
    with transaction.atomic():
        if upload.user_id is not None:  # one person's uploads are counted one after the other
            owner = get_user_model()._base_manager.filter(pk=upload.user_id)
            list(owner.select_for_update(no_key=True).values_list("pk"))
        if abandoned := require_room(Principal.behind(upload), upload.size + upload.text_size):
            delete_unsent(Attachment.objects.filter(pk__in=abandoned))
        upload.save(force_insert=True)
    for collected in _new.get():
        collected.append(upload)
    try:
        if (given := upload.file.storage.save(name, ContentFile(data))) != name:
            upload.file = given
            upload.save(update_fields=["file"])
    except BaseException as error:
        _discard(upload)
        if isinstance(error, OSError) and error.errno in disks.NO_ROOM:
            logger.error("An upload was refused, because the disk is full.")
            raise DiskFull from None
        raise
    return upload


@transaction.atomic
def delete_unsent(uploads: QuerySet[Attachment]) -> int:
    # Asked under the lock, since a run may be taking one just now.
    locked = list(uploads.select_for_update().order_by("pk").values_list("pk", flat=True))
    return Attachment.objects.filter(pk__in=locked, runs=None).defer("text").delete()[0]


def hold_for_sending(files: Sequence[Attachment]) -> None:
    """Keeps them from being deleted until the transaction ends."""
    keys = {file.pk for file in files}
    rows = Attachment.objects.filter(pk__in=keys).select_for_update(no_key=True).order_by("pk")
    if len(rows.values_list("pk")) < len(keys):
        raise NotFound("file_not_found", _("A file of this message has just been deleted."))


@contextmanager
def no_stray_uploads() -> Iterator[None]:
    """Deletes what the block stored and gave to no run. Nobody learns those ids, so nobody else could."""
    collected: list[Attachment] = []
    token = _new.set((*_new.get(), collected))
    try:
        yield
    finally:
        _new.reset(token)
        for upload in collected:
            _discard(upload)


def _discard(upload: Attachment) -> None:
    with suppress(Error, OSError):
        row = Attachment.objects.filter(pk=upload.pk)
        delete_unsent(row)
        if not row.exists():  # also if it was rolled back
            upload.file.storage.delete(upload.file.name or "")


def _weight(uploads: QuerySet[Attachment]) -> int:
    return uploads.aggregate(total=Sum(WEIGHT))["total"] or 0
