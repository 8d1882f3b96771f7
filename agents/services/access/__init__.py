"""Who is asking, and what they may see and do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents.definitions import catalog
from agents.definitions.spec import AgentSpec
from agents.errors import Forbidden
from agents.models import ApiKey, Run
from agents.principals import Principal

READ_LOGS = "steward.view_run"
APPROVE = "steward.decide_approval"
CANCEL = "steward.cancel_run"
HANDLE = "steward.handle_handover"

NOTHING = Q(pk__in=[])


@dataclass(frozen=True, init=False)
class Actor:
    """A principal, narrowed by the API key that they came with."""

    principal: Principal
    key: ApiKey | None

    def __init__(self, user: Any, key: ApiKey | None = None) -> None:
        """`user` is a principal, or what `Principal.of` takes."""
        vars(self).update(principal=user if isinstance(user, Principal) else Principal.of(user), key=key)

    @property
    def user(self) -> Any:
        return self.principal.user

    @property
    def is_unrestricted(self) -> bool:
        return self.principal.is_unrestricted

    def in_scope(self, scope: str) -> bool:
        return self.key is None or scope in self.key.scopes or "all" in self.key.scopes

    def require_scope(self, scope: str) -> None:
        if not self.in_scope(scope):
            raise Forbidden("scope_missing", _("This API key does not have the scope %r.") % scope)

    def has(self, permission: str, scope: str) -> bool:
        return self.in_scope(scope) and self.principal.has_perm(permission)

    def require(self, permission: str, scope: str) -> None:
        self.require_scope(scope)
        if not self.has(permission, scope):
            raise Forbidden("forbidden", _("You need the permission %s for this.") % permission)

    @cached_property
    def reads_logs(self) -> bool:
        return self.has(READ_LOGS, "logs")

    def owns(self, row: Any) -> bool:
        return self.principal.owns(row)

    def reaches(self, agent: str) -> bool:
        return not (self.key and self.key.agents) or agent in self.key.agents

    def own_rows(self, path: str = "") -> Q:
        """Rows whose `user`, reached by a path such as "run__", is this one."""
        return self.principal.own_rows(path) if self.in_scope("run") else NOTHING

    def reachable_rows(self, path: str = "") -> Q:
        return Q(**{f"{path}agent__in": self.key.agents}) if self.key and self.key.agents else Q()

    def sees_details(self, run: Run) -> bool:
        """Prompts, arguments and raw results are for staff, unless the agent opts in."""
        if self.reads_logs:
            return True
        return self.owns(run) and bool(self.principal.is_staff or run.spec["show_details"])

    @property
    def sees_tracebacks(self) -> bool:
        return self.principal.has_perm(READ_LOGS)


def usable_agents(actor: Actor) -> list[AgentSpec]:
    return [spec for spec in catalog.all_specs() if actor.reaches(spec.name) and spec.admits(actor.principal)]


def usable_agent(actor: Actor, agent: str | AgentSpec) -> AgentSpec:
    """An agent that the actor may not use looks like one that does not exist."""
    spec = agent if isinstance(agent, AgentSpec) else catalog.find(agent)
    if not (actor.reaches(spec.name) and spec.admits(actor.principal)):
        raise catalog.unknown_agent(spec.name)
    return spec


def visible_runs(actor: Actor) -> QuerySet[Run]:
    return Run.objects.filter(Q() if actor.reads_logs else actor.own_rows(), actor.reachable_rows())


def is_visible_as_own(actor: Actor, run: Run) -> bool:
    """What `own_rows` and `reachable_rows` say in `visible_runs`, for a run that is already at hand."""
    return actor.owns(run) and actor.in_scope("run") and actor.reaches(run.agent)
