"""Nobody publishes what they could not read. A `ModelAdmin` can hide rows even from a superuser."""

from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from tools.contract import ToolError
from tools.sources.django_models import admin_rules
from tools.sources.django_models.catalog import Model
from tools.sources.django_models.exposure import Exposure


def check_readable(exposure: Exposure, user: Any) -> None:
    related = [model for column in exposure.readable.values() for _path, model in column.relations]
    granted = [model for model, _path in exposure.grants]
    for model in dict.fromkeys([exposure.model, *related, *granted]):
        # Where each reader is held to the admin's rules, the source opens no row that was closed.
        every_row = exposure.source.scope != "admin" or model in granted
        if not _reads(user, model, every_row):
            message = _("The admin does not show you all %s, so you cannot publish them.")
            raise ValidationError(message % model._meta.verbose_name_plural)


def _reads(user: Any, model: Model, every_row: bool) -> bool:
    model_admin, request = admin_rules.find_admin(model), admin_rules.request_of(user)
    if model_admin is None:
        return True
    if not admin_rules.may(model_admin, request, "view_or_change"):
        return False
    if not every_row:
        return True
    try:
        seen = admin_rules.viewable(model_admin, request).values("pk")
    except ToolError as error:
        raise ValidationError(str(error)) from None
    return not model._default_manager.exclude(pk__in=seen).exists()
