"""What searches read. The migration adds the database's own text index on `Passage.terms`."""

from array import array
from typing import Any

from django.db import models

from agents.features.knowledge.models.bases import KnowledgeBase
from agents.features.knowledge.models.documents import Document
from tools.plumbing.fields import JSONTextField


class Index(models.Model):
    """A base's passages in one language and for one embedding model. One index of a base is live."""

    base = models.ForeignKey(KnowledgeBase, models.CASCADE, related_name="indexes")
    live = models.BooleanField(default=False)
    language = models.CharField(max_length=20)
    embedder = models.CharField(max_length=32, blank=True)  # a digest of the server, model and parameters
    preset = JSONTextField(null=True)  # as it was, for questions while its successor is being built
    # As last counted, and how many passages have been written since.
    size = models.PositiveIntegerField(default=0)
    mean_length = models.FloatField(default=0)
    written = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["base"], condition=models.Q(live=True), name="steward_index_live")
        ]

    def __str__(self) -> str:
        return f"{self.base} {self.pk}"


class NumbersField(models.BinaryField):
    """32-bit floats, as bytes. PostgreSQL stores an array, which pgvector can index without a copy."""

    def db_type(self, connection: Any) -> str | None:
        return "real[]" if connection.vendor == "postgresql" else super().db_type(connection)

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        if connection.vendor == "postgresql":
            return array("f", bytes(value)).tolist()
        return super().get_db_prep_value(value, connection, prepared)

    def get_placeholder_sql(self, value: Any, compiler: Any, connection: Any) -> tuple[str, tuple[Any]]:
        return self.get_placeholder(value, compiler, connection), (value,)

    def get_placeholder(self, value: Any, compiler: Any, connection: Any) -> str:
        return "%s::real[]" if connection.vendor == "postgresql" else "%s"

    def select_format(self, compiler: Any, sql: str, params: Any) -> tuple[str, Any]:
        # As a list, every number would be written and parsed as text.
        return f"array_send({sql})" if compiler.connection.vendor == "postgresql" else sql, params

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> bytes | None:
        if value is None or connection.vendor != "postgresql":
            return value
        numbers = array("f", bytes(value))[6::2]  # after a header of five, each follows its length
        numbers.byteswap()
        return numbers.tobytes()


class Vector(models.Model):
    """Kept by its text, apart from passages, so that unchanged text is not paid for again."""

    id = models.CharField(primary_key=True, max_length=32)  # a digest of the embedder and the text
    embedder = models.CharField(max_length=32, db_index=True)
    numbers = NumbersField()
    unused_since = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.id


class Passage(models.Model):
    index = models.ForeignKey(Index, models.CASCADE, related_name="passages")
    document = models.ForeignKey(Document, models.CASCADE, related_name="passages")
    vector = models.ForeignKey(Vector, models.DO_NOTHING, null=True, related_name="passages")
    page = models.PositiveIntegerField(null=True)
    length = models.PositiveIntegerField()  # in terms
    terms = models.TextField()  # `words.columns` says how these two are written
    counts = models.TextField()
    headings = models.TextField(blank=True)
    text = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.text[:50]


class Term(models.Model):
    """In how many passages a term stands, if in more than one. SQLite's text index knows that itself."""

    index = models.ForeignKey(Index, models.CASCADE, related_name="+", db_index=False)
    token = models.CharField(max_length=8)
    passages = models.PositiveIntegerField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["index", "token"], name="steward_term_token")]

    def __str__(self) -> str:
        return self.token
