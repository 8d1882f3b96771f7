"""Uploading files, getting them back, and deleting them."""

from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _

from agents import engine
from agents.errors import Conflict, Forbidden
from agents.models import Attachment
from agents.services.access import Actor, visible_runs, visitors
from agents.services.access.lookup import get_or_not_found


def upload(actor: Actor, file: Any) -> Attachment:
    """`file` is open and has a name. Raises `Invalid`, with the cause, if it cannot be read."""
    actor.require_scope("run")
    visitors.check_uploads(actor, [file])
    visitors.count_message(actor)
    return engine.gather_files(actor.user, [file])[0]


def delete_file(actor: Actor, file_id: object) -> None:
    actor.require_scope("run")
    file = get_file(actor, file_id)
    if not actor.owns(file):
        raise Forbidden("forbidden", _("Only the person who uploaded a file can delete it."))
    row = Attachment.objects.filter(pk=file.pk)
    if not engine.delete_unsent(row) and row.exists():
        raise Conflict(
            "file_already_sent", _("This file has been sent. It is deleted with its conversation.")
        )


def get_file(actor: Actor, file_id: object) -> Attachment:
    """For its owner, and for whoever may read the log of a run that it went to.

    A file that has been sent belongs to its runs, so a key for other agents does not reach it.
    """
    own = actor.own_rows()
    if actor.reachable_rows():
        own &= Q(runs=None)
    in_a_visible_run = Exists(visible_runs(actor).filter(attachments=OuterRef("pk")))
    return get_or_not_found(Attachment.objects.filter(own | in_a_visible_run).defer("text"), file_id)
