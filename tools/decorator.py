"""`@tool`: a typed, documented function becomes a `Tool`."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, get_type_hints

from asgiref.sync import async_to_sync
from django.core.exceptions import ImproperlyConfigured
from pydantic import Field, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from typing_extensions import TypedDict  # Pydantic refuses typing's before Python 3.12.

from tools import docstrings, schema
from tools.contract import Approval, Effect, Tool, ToolContext, require_effect
from tools.plumbing import jsontext
from tools.validation import invalid_arguments

P = ParamSpec("P")
R = TypeVar("R")


def tool(
    function: None = None,
    /,
    *,
    effect: Effect | None = None,
    approval: Approval | Callable[[dict[str, Any]], Approval] | None = None,
    permission: str | Sequence[str] = (),
    approver_permission: str = "",
    idempotent: bool = False,
    untrusted: bool = False,
    outbound: bool = False,
    visitors: bool = False,
    timeout: float | None = None,
    sensitive: Sequence[str] = (),
    name: str | None = None,
    label: Any = None,
    check: Callable[[dict[str, Any], ToolContext], object] | None = None,
    preview: Callable[[dict[str, Any], ToolContext], Iterable[Any]] | None = None,
) -> "Callable[[Callable[P, R]], FunctionTool[P, R]]":
    """Make a tool of a function. `effect` is required; the options are the attributes of `Tool`."""
    if function is not None:
        require_effect(None, getattr(function, "__name__", "@tool"))

    def decorate(function: Callable[P, R]) -> FunctionTool[P, R]:
        made = FunctionTool(function, name or function.__name__)
        made.effect = require_effect(effect, made.name)
        made.approval = approval
        made.permission = permission
        made.approver_permission = approver_permission
        made.idempotent = idempotent
        made.untrusted = untrusted
        made.outbound = outbound
        made.visitors = visitors
        made.timeout = timeout
        made.sensitive = (sensitive,) if isinstance(sensitive, str) else sensitive
        made.label = label or made.label
        for method, given in (("check_call", check), ("preview", preview)):
            if given is not None:
                setattr(made, method, functools.partial(made.consult, given))
        return made

    return decorate


class FunctionTool(Tool, Generic[P, R]):
    def __init__(self, function: Callable[P, R], name: str) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.name = name
        try:
            fields, self._context_names = _read_signature(function)
            self._adapter: TypeAdapter[dict[str, Any]] = TypeAdapter(TypedDict("Arguments", fields))  # type: ignore[operator]
            self._parameters = schema.derive(self._adapter)
        except (NameError, TypeError, PydanticUserError) as error:
            raise ImproperlyConfigured(f"Cannot derive a schema for the tool {name}: {error}") from error
        names = [*fields, *self._context_names]
        self.description, described = docstrings.divide(inspect.getdoc(function) or "", names)
        for parameter, text in described.items():
            if text and parameter in self._parameters["properties"]:
                self._parameters["properties"][parameter]["description"] = text
        self._strict = {"strict": True} if schema.allows_strict(self._parameters) else {}

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def get_definition(self) -> dict[str, Any]:
        parameters = copy.deepcopy(self._parameters)
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function | self._strict}

    def check_arguments(self, args: dict[str, Any]) -> None:
        self._typed(args)

    def approval_for(self, args: dict[str, Any]) -> Approval:
        return super().approval_for(self._completed(args) if callable(self.approval) else args)

    def consult(self, function: Callable[..., Any], args: dict[str, Any], context: ToolContext) -> Any:
        function = async_to_sync(function) if inspect.iscoroutinefunction(function) else function
        return function(self._completed(args), context)

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        function: Callable[..., Any] = self.function
        if inspect.iscoroutinefunction(function):
            # Its sync_to_async calls come back to this thread, and so to the call's guard and transaction.
            function = async_to_sync(function)
        return function(**self._typed(args), **dict.fromkeys(self._context_names, context))

    def _completed(self, args: dict[str, Any]) -> dict[str, Any]:
        """A rule must judge what the function will get: defaults filled in, "150.00" as a Decimal."""
        completed = dict(args)
        for name, value in self._typed(args).items():
            with suppress(TypeError):
                completed[name] = jsontext.plain(value)
        return completed

    def _typed(self, args: dict[str, Any]) -> dict[str, Any]:
        try:
            return self._adapter.validate_python(args, strict=False)
        except ValidationError as error:
            raise invalid_arguments((item["loc"], item["msg"]) for item in error.errors()) from None


def _read_signature(function: Callable[..., Any]) -> tuple[dict[str, Any], list[str]]:
    """The types of the parameters that the model fills in, and the names of those that take the context."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    context_names = []
    for name, parameter in inspect.signature(function).parameters.items():
        hint, default = hints.get(name), parameter.default
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{name} cannot be passed by name.")
        if hint in (ToolContext, ToolContext | None) or (hint is None and name == "context"):
            context_names.append(name)
        elif hint is None:
            raise TypeError(f"{name} needs a type hint.")
        elif default is parameter.empty:
            fields[name] = hint
        else:
            fields[name] = Annotated[hint, default if isinstance(default, FieldInfo) else Field(default)]
    return fields, context_names
