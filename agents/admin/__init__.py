"""Steward's pages in Django's admin. Each module registers its own."""

import pkgutil
from importlib import import_module

from agents import feature

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
feature.import_all("admin")
