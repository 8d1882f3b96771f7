"""Finds what the installed apps define in a module of a given name, such as `ai_tools`."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

from django.apps import apps
from django.utils.module_loading import module_has_submodule


def defined_in(name: str) -> list[Any]:
    """Every value that those modules, or a package's modules, define or import."""
    return [
        value
        for app in apps.get_app_configs()
        if module_has_submodule(app.module, name)
        for module in _with_submodules(import_module(f"{app.name}.{name}"))
        for value in vars(module).values()
    ]


def _with_submodules(module: ModuleType) -> Iterator[ModuleType]:
    yield module
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        yield from _with_submodules(import_module(f"{module.__name__}.{child.name}"))
