"""What keeps adding documents to a base by itself."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, router, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.features.knowledge.models.bases import KnowledgeBase
from tools.http.addresses import validate_url
from tools.models import ModelSource
from tools.plumbing.fields import JSONTextField
from tools.sources.django_models import catalog, row_filter
from tools.sources.django_models.exposure import Exposure


class Source(models.Model):
    untrusted = models.BooleanField(
        _("text is untrusted"),
        default=True,
        help_text=_("Switch this off only if nobody but staff can write any of the text."),
    )
    due_at = models.DateTimeField(_("next look"), default=timezone.now, editable=False)
    seen_at = models.DateTimeField(_("last look"), null=True, editable=False)
    error = models.TextField(editable=False, blank=True)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.due_at = timezone.now()
        super().save(*args, **kwargs)


class WebSource(Source):
    base = models.ForeignKey(
        KnowledgeBase, models.CASCADE, related_name="web", verbose_name=_("knowledge base")
    )
    url = models.CharField(
        _("address"),
        max_length=500,
        validators=[validate_url],
        help_text=_("Of one page or file, or of a sitemap for all that it lists."),
    )
    refresh_hours = models.PositiveSmallIntegerField(
        _("hours between fetches"), default=24, validators=[MinValueValidator(1), MaxValueValidator(8760)]
    )

    class Meta:
        verbose_name = _("web page or sitemap")
        verbose_name_plural = _("web pages and sitemaps")
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["base", "url"], name="steward_websource_url")]

    def __str__(self) -> str:
        return self.url


class RowSource(Source):
    base = models.ForeignKey(
        KnowledgeBase, models.CASCADE, related_name="rows", verbose_name=_("knowledge base")
    )
    model = models.CharField(_("model"), max_length=200)
    title_field = models.CharField(_("title"), max_length=200, help_text=_("The field that names a row."))
    fields = JSONTextField(_("text"), default=list, blank=True, help_text=_("The fields to search and show."))
    filter = JSONTextField(
        _("filter"),
        default=dict,
        blank=True,
        help_text=_('Only rows that fit, such as {"is_public": true, "published_at__lte": "now"}.'),
    )
    scope = models.CharField(
        _("scope"),
        max_length=10,
        default="admin",
        choices=[
            ("admin", _("Staff find what the admin shows them")),
            ("owner", _("Each signed-in person finds their own rows")),
            ("public", _("The base's whole audience finds all rows")),
        ],
    )
    owner_path = models.CharField(
        _("owner"),
        max_length=200,
        blank=True,
        help_text=_("When people find their own rows: the way from a row to the person whose it is."),
    )

    class Meta:
        verbose_name = _("rows of a model")
        verbose_name_plural = _("rows of models")
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["base", "model"], name="steward_rowsource_model")]

    def __str__(self) -> str:
        return self.model

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        stored = RowSource.objects.filter(pk=self.pk).first() if self.pk else None
        if stored and (stored.model != self.model or not {*stored.paths} <= {*self.paths}):
            self.documents.all().delete()  # a field that is taken out must not be found meanwhile
        super().save(*args, **kwargs)

    def clean(self) -> None:
        self.filter = {} if self.filter is None else self.filter
        try:
            self.condition()
            self.as_model_source().clean()
        except ValidationError as error:
            names = {"readable_fields": "fields", "related_rows": "fields"}
            raise ValidationError(
                {names.get(k, k): v for k, v in error.update_error_dict({}).items()}
            ) from None

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([self.title_field, *self.fields]))

    def as_model_source(self) -> ModelSource:
        """An unsaved one, so that scopes and the right to publish are settled in one place."""
        if not (isinstance(self.fields, list) and all(isinstance(path, str) for path in self.fields)):
            raise ValidationError({"fields": _("Give a list of names.")})
        model = catalog.exposable_models().get(self.model)
        known = catalog.columns(model) if model else {}
        if model and self.title_field not in known:
            raise ValidationError({"title_field": _("Choose one of the model's fields.")})
        related = {each for path in self.paths if path in known for _path, each in known[path].relations}
        if related and self.scope != "public":
            # A row's text is indexed once for all, while these scopes show each person other related rows.
            raise ValidationError({"fields": _("Only public rows can have fields of related rows.")})
        return ModelSource(
            name="in_knowledge",
            operations=["search"],
            readable_fields=self.paths,
            related_rows=[each._meta.label for each in related - {model}],
            **{name: getattr(self, name) for name in ("model", "scope", "owner_path", "untrusted")},
        )

    def exposure(self) -> Exposure:
        """Raises `ValidationError` if the settings do not fit the models as they are today."""
        exposure = Exposure(self.as_model_source())
        if router.db_for_write(exposure.model) != router.db_for_write(RowSource):
            raise ValidationError(
                {"model": _("Only models in the same database as Steward can be searched.")}
            )
        if exposure.key.kind not in ("integer", "text") and not isinstance(
            exposure.key.stored, models.UUIDField
        ):
            raise ValidationError(
                {"model": _("Only rows whose key is a number, a UUID or text can be searched.")}
            )
        return exposure

    def condition(self) -> models.Q:
        model = self.exposure().model
        try:
            return row_filter.condition(model, self.filter)
        except ValidationError as error:
            raise ValidationError({"filter": error}) from None
