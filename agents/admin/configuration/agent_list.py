"""One list of the agents in the admin and those in code. There are few, so it is filtered in Python."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import InvalidPage, Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.definitions import catalog
from agents.definitions.spec import AgentSpec
from agents.models import Agent
from agents.models.version import AGENT_KEYS, MASTER_PROMPT, Version


def stand_in(spec: AgentSpec) -> Agent:
    """An unsaved row, which is how the list tells a code agent."""
    keys = set(AGENT_KEYS) - {"preset", "tone", "groups", "active"}
    row = Agent(**{key: getattr(spec, key) for key in keys})
    vars(row)["preset_key"] = spec.preset
    return row


class RowFilter(admin.SimpleListFilter):
    options: Any

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return self.options

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset

    def value_of(self, row: Agent) -> str:
        raise NotImplementedError


class OriginFilter(RowFilter):
    title, parameter_name = _("where it is defined"), "defined"
    options = [("admin", _("In the admin")), ("code", _("In code"))]

    def value_of(self, row: Agent) -> str:
        return "admin" if row.pk else "code"


class AudienceFilter(RowFilter):
    title, parameter_name = _("audience"), "for"
    options = Agent.Audience.choices

    def value_of(self, row: Agent) -> str:
        return row.audience


class StateFilter(RowFilter):
    title, parameter_name = _("state"), "state"
    options = [("active", _("Active")), ("inactive", _("Inactive"))]

    def value_of(self, row: Agent) -> str:
        return "active" if row.active else "inactive"


class AgentList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        everything = [*self.root_queryset, *map(stand_in, catalog.code_specs())]
        rows = sorted(filter(self._matches, everything), key=lambda row: (row.label.casefold(), row.name))
        self.paginator: Any = Paginator(rows, self.list_per_page)
        self.result_count, self.full_result_count = len(rows), len(everything)
        self.show_full_result_count, self.show_admin_actions = True, False
        self.can_show_all, self.multi_page = True, len(rows) > self.list_per_page
        try:
            self.result_list: Any = rows if self.show_all else self.paginator.page(self.page_num).object_list
        except InvalidPage:
            raise IncorrectLookupParameters from None

    @cached_property
    def deleted(self) -> list[Version]:
        """The last version of each deleted agent that the search finds."""
        last = Version.objects.filter(subject=OuterRef("subject")).values("number")[:1]
        gone = Version.objects.exclude(subject=MASTER_PROMPT).exclude(
            subject__in=Agent.objects.values("name")
        )
        return [each for each in gone.filter(number=Subquery(last)) if self._is_found(each.values)]

    def _is_found(self, values: dict[str, Any]) -> bool:
        text = " ".join(str(values[name]) for name in self.search_fields).casefold()
        return all(word in text for word in self.query.casefold().split())

    def _matches(self, row: Agent) -> bool:
        filters = [spec for spec in self.filter_specs if isinstance(spec, RowFilter) and spec.value()]
        return self._is_found(vars(row)) and all(spec.value() == spec.value_of(row) for spec in filters)
