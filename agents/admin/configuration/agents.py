from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents import feature
from agents.admin.configuration import draft_origin, playground
from agents.admin.configuration.agent_form import FIELDSETS, MANY_TOOLS, MANY_TOOLS_WARNING, AgentForm
from agents.admin.configuration.agent_list import AgentList, AudienceFilter, OriginFilter, StateFilter
from agents.admin.configuration.differences import differences, listing
from agents.admin.configuration.service_admin import reason_against
from agents.admin.configuration.versions import VersionedAdmin
from agents.definitions import catalog, registry
from agents.links import link
from agents.models import Agent
from agents.models.version import AGENT_KEYS, Draft, Version, agent_values
from agents.principals import Person
from agents.services.access import Actor
from agents.services.configuration import saving, versions
from agents.services.configuration.agent_edit import require_editor, spec_of
from agents.services.configuration.inventory import Inventory
from agents.services.site.setup import demo_is_active
from tools import naming
from tools.admin.used_by import UsedByAdmin

DRAFT_BUTTONS = {"_draft", "_join"}


@admin.register(Agent)
class AgentAdmin(UsedByAdmin, VersionedAdmin):
    change_form_template = "admin/steward/configuration/agent_form.html"
    change_list_template = "admin/steward/configuration/agent_list.html"
    agent_form: Any = AgentForm
    fieldsets = FIELDSETS
    among = Q(steps=[])  # workflows have pages of their own
    list_display = ["summary", "abilities", "model_preset", "audience", "active"]
    list_display_links = None
    list_filter = [OriginFilter, AudienceFilter, StateFilter]
    search_fields = ["name", "label", "description"]
    sortable_by = ()
    show_facets = admin.ShowFacets.NEVER

    def get_urls(self) -> list[URLPattern]:
        trial = transaction.non_atomic_requests(require_POST(self.playground_view))
        return [
            self.route("code/<slug:name>/", self.code_view, "code"),
            self.route("playground/", trial, "playground"),
            self.route("<int:pk>/playground/", trial, "playground"),
            self.route("<int:pk>/draft/", require_POST(self.draft_view), "draft"),
            *super().get_urls(),
        ]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[AgentList]:
        return AgentList

    def get_queryset(self, request: HttpRequest) -> Any:
        has_draft = Exists(Draft.objects.filter(agent=OuterRef("pk")))
        rows = super().get_queryset(request).filter(self.among)
        return rows.annotate(has_draft=has_draft, preset_key=F("preset__key"))

    def changeform_view(self, request: HttpRequest, object_id: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Links name any agent by this page."""
        if self.model is Agent and self.has_view_permission(request) and str(object_id).isdecimal():
            row = Agent.objects.filter(pk=object_id[:18]).exclude(self.among).first()
            if page := row and link(request, "admin:steward_workflow_change", row.pk, **request.GET.dict()):
                return redirect(page)
        return super().changeform_view(request, object_id, *args, **kwargs)

    def restoring_page(self, request: HttpRequest, version: Version, obj: Any) -> str:
        page = "workflow" if version.values["steps"] else "agent"
        return link(request, f"admin:steward_{page}_{'change' if obj else 'add'}", *([obj.pk] if obj else []))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"title": _("Agents"), "demo": demo_is_active(), **(extra_context or {})}
        return super().changelist_view(request, context)

    @admin.display(description=_("agent"))
    def summary(self, row: Agent) -> str:
        url = self.url("change", row.pk) if row.pk else self.url("code", row.name)
        context = {"agent": row, "url": url, "shadowed": row.pk and row.name in registry.names()}
        return render_to_string("admin/steward/configuration/agent_summary.html", context)

    @admin.display(description=_("tools"))
    def abilities(self, row: Agent) -> Any:
        names = [*row.allowed_tools, *row.tool_groups, *(f"ask_{name}" for name in row.delegates)]
        more = f" +{len(names) - 3}" if len(names) > 3 else ""
        return _("All") if row.all_tools else ", ".join(names[:3]) + more

    @admin.display(description=_("preset"))
    def model_preset(self, row: Any) -> Any:
        return row.preset_key or _("The active one")

    def code_view(self, request: HttpRequest, name: str) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (agent := registry.get(name)) is None:
            raise Http404
        spec = catalog.find(name)
        return self.render_page(
            request,
            "code_agent",
            title=f"{spec.emoji} {spec.label}",
            used_by=naming.keeper.uses([Agent(name=name)], request),
            defined_in=f"{type(agent).__module__}.{type(agent).__qualname__}",
            settings=listing(Agent, {key: vars(spec)[key] for key in AGENT_KEYS if key in vars(spec)}),
            **self._links(request, name, usable=spec.admits(Person(request.user))),
        )

    def require_editor(self, actor: Actor, obj: Agent) -> None:
        require_editor(actor, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        permitted = super().has_delete_permission(request, obj)
        return permitted and not (
            obj and reason_against(require_editor, Actor(request.user), obj, action="delete")
        )

    def delete_model(self, request: HttpRequest, obj: Agent) -> None:
        saving.delete_agent(Actor(request.user), obj)

    def build_form(self, request: HttpRequest, obj: Any, data: Any) -> AgentForm:
        initial = agent_values(obj or Agent()) | {"seen": obj.version if obj else None}
        if obj and data is not None:
            initial |= draft_origin.read(obj, data, versions.draft_of(obj))
        elif obj and request.GET.get("version") == "draft" and (draft := versions.draft_of(obj)):
            initial |= draft.changes | {"stamp": draft.stamp, "note": draft.note}
        initial |= self.values_to_restore(request, obj)
        return self.agent_form(data, initial=initial, actor=Actor(request.user), adding=obj is None)

    def store(self, request: HttpRequest, form: Any, obj: Any) -> HttpResponse:
        actor, values, stamp = Actor(request.user), form.values(), form.value("stamp")
        options = {"note": form.value("note"), "seen": form.value("seen")}
        if obj and "_join" in request.POST and (draft := versions.draft_of(obj)):
            origin = draft_origin.read(obj, request.POST, draft)
            values = draft.changes | versions.own_changes(obj, origin, values)
            options["note"] = options["note"] or draft.note
        if obj and DRAFT_BUTTONS & request.POST.keys():
            draft = versions.save_draft(actor, obj, values, stamp=stamp, **options)
            nothing = _("Nothing differs from the live agent, so there is no draft.")
            self.message_user(request, _("The draft is saved. It is not live yet.") if draft else nothing)
            return redirect(self.url("change", obj.pk) + ("?version=draft" if draft else ""))
        if obj and stamp:
            saved = versions.publish_draft(actor, obj, values, stamp=stamp, **options)
        else:
            saved = saving.save_agent(actor, values, agent=obj, **options)
        if (count := Inventory().offered_at_once(spec_of(values))) > MANY_TOOLS:
            warning = MANY_TOOLS_WARNING % {"count": count, "limit": MANY_TOOLS}
            self.message_user(request, warning, messages.WARNING)
        return self.respond_saved(request, form, saved, added=obj is None)

    def draft_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        agent, stamp = get_object_or_404(Agent, pk=pk), request.POST.get("stamp")
        if "publish" in request.POST:
            done = _("The draft is published, and is live.")
            self.attempt(request, lambda actor: versions.publish_draft(actor, agent, stamp=stamp), done)
        elif "discard" in request.POST:
            done = _("The draft is discarded.")
            self.attempt(request, lambda actor: versions.discard_draft(actor, agent, stamp=stamp), done)
        return redirect(self.url("change", pk))

    def playground_view(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        if not (self.has_add_permission(request) if pk is None else self.has_change_permission(request)):
            raise PermissionDenied
        agent = None if pk is None else get_object_or_404(Agent, pk=pk)
        form = self.build_form(request, agent, playground.form_data(request))
        return playground.respond(request, form, agent)

    def page_context(self, request: HttpRequest, form: Any, obj: Any) -> dict[str, Any]:
        context = super().page_context(request, form, obj) | {
            "demo": obj.preset.provider.kind == "demo" if obj and obj.preset else demo_is_active(),
            "many_tools": MANY_TOOLS,
            "many_tools_warning": MANY_TOOLS_WARNING % {"count": "{count}", "limit": MANY_TOOLS},
            "playground_url": self.url("playground", *([obj.pk] if obj else [])),
            "show_save_and_add_another": False,
        }
        if obj is None:
            return context
        shadowed = obj.name in registry.names()
        usable = obj.active and not shadowed and spec_of(agent_values(obj)).admits(Person(request.user))
        return context | {
            "subtitle": f"{obj.emoji} {obj}",
            "code_url": self.url("code", obj.name) if shadowed else "",
            "versions_url": self.url("versions", obj.name),
            **self._links(request, obj.name, usable),
            **self._draft_context(request, form, obj),
        }

    def _draft_context(self, request: HttpRequest, form: AgentForm, agent: Agent) -> dict[str, Any]:
        draft, live = versions.draft_of(agent), agent_values(agent)
        drafting = bool(form["stamp"].value() or DRAFT_BUTTONS & request.POST.keys())
        if draft is None:
            if form.is_bound:
                form.catch_up(stamp="")
            return {}
        origin = draft.changes if drafting else {}
        if form.is_bound:
            origin = draft_origin.read(agent, request.POST, draft)
        rival, clashes = drafting and origin != draft.changes, []
        if form.is_bound and drafting:
            form.catch_up(stamp=draft.stamp)
            entered = {key: form.value(key) for key in AGENT_KEYS if key in form.cleaned_data}
            clashes = versions.clashes(agent, draft, origin, entered)
        overtaken = {key: live[key] for key in versions.overtaken(agent, draft)}
        return {
            "draft": draft,
            "draft_origin": draft_origin.write(agent, origin),
            "editing_draft": drafting and not rival,
            "rival_draft": rival,
            "clashes": [str(form.fields[key].label).lower() for key in clashes],
            "draft_changes": differences(Agent, live, draft.changes),
            "overtaken": differences(Agent, draft.replaces, overtaken),
        }

    def _links(self, request: HttpRequest, name: str, usable: bool) -> dict[str, Any]:
        return {
            "chat_url": link(request, "steward:chat", agent=name) if usable else "",
            **{f"{page}_links": feature.links(request, page, name) for page in ("agent", "draft")},
        }
