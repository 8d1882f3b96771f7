"""What a tool is: the class to subclass, what it is told, and how it refuses."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypedDict

from django.core.exceptions import ImproperlyConfigured

Effect = Literal["read", "write", "external"]
Approval = Literal["none", "user", "staff"]

EFFECTS: tuple[Effect, ...] = ("read", "write", "external")
APPROVALS: tuple[Approval, ...] = ("none", "user", "staff")  # loosest first


def strictest(*levels: Approval) -> Approval:
    return max(levels, key=APPROVALS.index)


def require_effect(effect: Any, tool_name: str) -> Effect:
    if effect not in EFFECTS:
        found = "declares no effect" if effect is None else f"has the unknown effect {effect!r}"
        raise ImproperlyConfigured(
            f'The tool {tool_name} {found}. Set effect="read" if it changes nothing, effect="write" if it '
            'changes only the site\'s database, or effect="external" if it acts anywhere else.'
        )
    return effect


class ToolError(Exception):
    """A refusal whose text goes to the model. Any other exception is hidden from it."""


class NotSetUp(ToolError):
    """Only an administrator can mend it, so the log blames the configuration and not the data."""

    code = "tool_not_set_up"


class NotConnected(ToolError):
    """The person must first connect an account. They get a link, and the model only this text."""

    code = "account_required"

    def __init__(self, sign_in: int, label: str) -> None:
        super().__init__(
            f"Nothing was done, because the person has not connected their {label} account. They are now "
            "offered a link for that. Ask them to connect it and then to ask again."
        )
        self.account = sign_in, label


class OutcomeUnknown(ToolError):
    """An external tool cannot tell whether its action took place, say because the reply never came."""


class Change(TypedDict):
    """One line of an approval card."""

    field: str
    before: Any
    after: Any


@dataclass(frozen=True)
class ToolContext:
    user: Any  # the person who asked; `AnonymousUser` for a visitor, and None for the site's own code
    run_id: str = ""
    idempotency_key: str = ""  # the same for every attempt at one call
    approved: Sequence[Change] | None = None  # the preview that a person approved, if one was asked
    visitor: Any = None  # who asked, if they are not signed in
    page: Mapping[str, Any] = field(default_factory=dict, hash=False)  # as given to `{% steward_chat %}`


def is_visitor(user: Any) -> bool:
    return user is not None and not user.is_authenticated


class Tool(ABC):
    effect: Effect  # no default: a wrong guess sends a mail twice
    approval: Approval | Callable[[dict[str, Any]], Approval] | None = None  # None: by effect
    permission: str | Sequence[str] = ()  # the asking user must hold all of these
    approver_permission: str = ""
    idempotent: bool = False
    untrusted: bool = False  # the result holds text that outsiders wrote
    outbound: bool = False  # a `read` whose arguments can reach outsiders, as when it fetches an address
    visitors: bool = False  # people who are not signed in may use it
    timeout: float | None = None
    sensitive: Sequence[str] = ()  # parameters that are masked in the log
    source: str = "code"
    edition: str = ""  # changes when staff edit what a call does, which outdates its approvals
    # For Steward's own tools.
    only_by_name = False  # "all tools" leaves it out, and a site's own tool may take its name
    confirm_after_untrusted: bool | None = None  # None: as the agent says
    do_not_call_in_templates = True  # a decorated function is callable, and a template would run it

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # `approval = lambda args: ...` in a class body would otherwise be called as a method.
        rule = vars(cls).get("approval")
        if inspect.isfunction(rule) and len(inspect.signature(rule).parameters) == 1:
            cls.approval = staticmethod(rule)

    @abstractmethod
    def get_definition(self) -> dict[str, Any]:
        """Return `{"type": "function", "function": {"name", "description", "parameters"}}`."""

    @abstractmethod
    def execute(self, args: dict[str, Any], context: ToolContext) -> object: ...

    @cached_property
    def name(self) -> str:
        return str(self.get_definition()["function"]["name"])

    @cached_property
    def description(self) -> str:
        return str(self.get_definition()["function"].get("description", ""))

    @cached_property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    def is_available(self, user: Any) -> bool:
        """Whether this user may call the tool. Asked when it is offered, and again at every call."""
        needed = [self.permission] if isinstance(self.permission, str) else self.permission
        needed = [permission for permission in needed or () if permission]
        if user is None or is_visitor(user):
            return not needed and (user is None or self.visitors)
        return bool(user.is_active and user.has_perms(needed))

    def approval_for(self, args: dict[str, Any]) -> Approval:
        if self.approval is None:
            return "user" if self.effect == "external" else "none"
        level = self.approval(args) if callable(self.approval) else self.approval
        # A mistake, such as a rule that forgets to return, must not open the gate.
        return level if level in APPROVALS else "staff"

    def check_arguments(self, args: dict[str, Any]) -> None:  # noqa: B027
        """Raise `ToolError` for arguments that fit the schema but are wrong. Runs before any approval."""

    def check_call(self, args: dict[str, Any], context: ToolContext) -> object:  # noqa: B027
        """As `check_arguments`, but it knows who asks. It only reads, and runs again after an approval."""

    def preview(self, args: dict[str, Any], context: ToolContext) -> list[Change]:
        """What the call would change, for the approval card. It only reads, and may raise `ToolError`."""
        return []

    def notice_for_asker(self, args: dict[str, Any]) -> dict[str, str] | None:
        """The `code` and `message` that a successful call adds to its run's notices."""
        return None


def may_call(tool: Tool, user: Any) -> bool:
    """A visitor also needs `visitors`, since a class's own `is_available` may not expect one."""
    return (tool.visitors or not is_visitor(user)) and tool.is_available(user)
