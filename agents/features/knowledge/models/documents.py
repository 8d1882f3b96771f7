from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.features.knowledge.models.bases import KnowledgeBase
from agents.features.knowledge.models.sources import RowSource, WebSource

LARGE = ("data", "text")  # the columns that a list leaves unread


class Document(models.Model):
    class Kind(models.TextChoices):
        FILE = "file", _("File")
        TEXT = "text", _("Typed")
        PAGE = "page", _("Web page")
        ROW = "row", _("Row")

    class Status(models.TextChoices):
        QUEUED = "queued", _("Waiting")
        INDEXING = "indexing", _("Indexing")
        READY = "ready", _("Ready")
        FAILED = "failed", _("Failed")

    base = models.ForeignKey(KnowledgeBase, models.CASCADE, related_name="documents", db_index=False)
    key = models.CharField(_("key"), max_length=500)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    title = models.CharField(_("title"), max_length=500, blank=True)
    url = models.CharField(_("link"), max_length=2000, blank=True)
    untrusted = models.BooleanField(default=False)  # a source's own switch counts for its documents
    data = models.BinaryField(null=True)  # what is still to be read. Only the text is kept afterwards.
    file_name = models.CharField(max_length=255, blank=True)  # which says how to read `data`
    text = models.TextField(blank=True)  # Markdown
    given = models.CharField(max_length=64, blank=True)  # a digest of what came in, to tell what is new

    web = models.ForeignKey(WebSource, models.CASCADE, null=True, related_name="documents")
    rows = models.ForeignKey(RowSource, models.CASCADE, null=True, related_name="documents")
    # A row's key, in the column of its type, so that the check of rights can use the row's own index.
    row_number = models.BigIntegerField(null=True)
    row_uuid = models.UUIDField(null=True)
    row_text = models.CharField(max_length=500, blank=True)

    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.QUEUED)
    error = models.TextField(blank=True)
    unread = models.BooleanField(default=False)  # it must be fetched or parsed first
    revision = models.PositiveIntegerField(default=0)  # work on an earlier one is thrown away
    due_at = models.DateTimeField(null=True, default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    passage_count = models.PositiveIntegerField(_("passages"), default=0)
    embedded_count = models.PositiveIntegerField(default=0)  # so far, in this attempt
    # A digest of what its passages were made from, and the newest index that has them whole.
    indexed = models.CharField(max_length=64, blank=True)
    indexed_in = models.BigIntegerField(null=True)
    updated_at = models.DateTimeField(_("changed"), default=timezone.now)

    class Meta:
        verbose_name = _("document")
        verbose_name_plural = _("documents")
        default_permissions = ()  # those of its base count
        constraints = [models.UniqueConstraint(fields=["base", "key"], name="steward_document_key")]
        indexes = [
            models.Index(
                fields=["base", "unread", "due_at"],
                condition=models.Q(due_at__isnull=False),
                name="steward_document_due",
            ),
            models.Index(fields=["base", "status"], name="steward_document_status"),
        ]

    def __str__(self) -> str:
        return self.title or self.key

    @staticmethod
    def anew() -> dict[str, Any]:
        """The change that queues a document, and outdates whatever is being done with it."""
        fresh = {"status": "queued", "error": "", "attempts": 0, "embedded_count": 0}
        return fresh | {"due_at": timezone.now(), "revision": models.F("revision") + 1}


class Retrieved(models.Model):
    """A passage as an agent read it, under the number that cites it."""

    thread = models.UUIDField()  # as in `Said`
    number = models.PositiveIntegerField()
    conversation = models.ForeignKey("steward.Conversation", models.CASCADE, null=True, related_name="+")
    run = models.ForeignKey("steward.Run", models.SET_NULL, null=True, related_name="+")  # the root
    # The row outlives its document, so that its number is never given to another passage.
    document = models.ForeignKey(Document, models.DO_NOTHING, db_constraint=False, related_name="+")
    title = models.TextField()
    headings = models.TextField(blank=True)
    page = models.PositiveIntegerField(null=True)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["thread", "number"], name="steward_retrieved_number")]

    def __str__(self) -> str:
        return f"[{self.number}] {self.title}"
