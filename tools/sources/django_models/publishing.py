"""Nobody publishes what they could not read. A `ModelAdmin` can hide rows even from a superuser."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext as _

from tools.contract import ToolError
from tools.sources.django_models import admin_rules
from tools.sources.django_models.catalog import Model
from tools.sources.django_models.exposure import Exposure


def check_readable(exposure: Exposure, user: Any) -> None:
    related = [model for _path, model in exposure.relations] + [
        each.model for each in exposure.children.values()
    ]
    granted = [model for model, _path in exposure.grants]
    for model in dict.fromkeys([exposure.model, *related, *granted]):
        # Where each reader is held to the admin's rules, the source opens no row that was closed.
        every_row = exposure.source.scope != "admin" or model in granted
        if not _reads(user, model, every_row, exposure.condition(model)):
            message = _("The admin does not show you all %s, so you cannot publish them.")
            raise ValidationError(message % model._meta.verbose_name_plural)


def _reads(user: Any, model: Model, every_row: bool, published: Q) -> bool:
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
    return not model._default_manager.filter(published).exclude(pk__in=seen).exists()
