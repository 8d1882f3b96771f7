"""Programs keep working. Each release's own lists are kept, so a name cannot leave together with its line."""

import inspect
import pkgutil
import re

import pytest

from tests.releases.record import digest
from tests.releases.site import RELEASES
from tests.support.site import ROOT
from tests.test_public_surface import surface

every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def signatures(lines):
    """Each name with its parameters, or with None if it takes none that are pinned."""
    found = {}
    for line in lines:
        match = re.fullmatch(r"([\w.]+)\((.*)\)", line)
        found[match[1] if match else line] = match and inspect.signature(eval(f"lambda {match[2]}: None"))
    return found


def takes_every_call(old, new):
    """Whether `new` differs from `old` only by parameters and defaults that no earlier call can notice."""
    if old is None or new is None:
        return old is None
    kept = [new.parameters.get(name) for name in old.parameters]
    for at, (before, after) in enumerate(zip(old.parameters.values(), kept, strict=True)):
        if after is None or after.kind != before.kind or (is_required(after) and not is_required(before)):
            return False
        if before.kind <= before.VAR_POSITIONAL and list(new.parameters).index(before.name) != at:
            return False
    return not any(is_required(added) for added in new.parameters.values() if added not in kept)


def is_required(parameter):
    is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not is_variadic


@every_release
def test_all_that_was_public_still_is(release):
    released = signatures((release / "public_surface.txt").read_text().splitlines())
    present = signatures(surface())
    assert released.keys() - present.keys() == set()
    assert [name for name in released if not takes_every_call(released[name], present[name])] == []


@every_release
def test_the_paths_in_the_manual_and_in_the_migrations_import(release):
    migrations = "".join((ROOT / path).read_text("utf-8") for path in released_migrations(release))
    named = re.findall(r"(?<![\w.\"'])(?:agents|tools)(?:\.\w+)+", migrations)
    assert "tools.fields.JSONTextField" in named
    for path in {*named, *(release / "import_paths.txt").read_text().split()}:
        pkgutil.resolve_name(path)


@every_release
def test_released_migrations_are_unchanged(release):
    released = released_migrations(release)
    assert {path: digest(ROOT / path) for path in released} == released


def released_migrations(release):
    lines = (release / "migrations.sha256").read_text().splitlines()
    return {path: hashed for hashed, path in map(str.split, lines)}


@pytest.mark.parametrize(
    ("parameters", "fits"),
    [
        ("a, b=..., *, c, d=...", True),
        ("a=..., b=..., e=..., *, f=..., d=..., c, **more", True),
        ("a, b=..., *, c", False),
        ("a, b, *, c, d=...", False),
        ("a, e=..., b=..., *, c, d=...", False),
        ("a, *, b=..., c, d=...", False),
        ("a, b=..., *, c, d=..., e", False),
        ("x, b=..., *, c, d=...", False),
    ],
)
def test_a_signature_may_only_gain_what_is_optional(parameters, fits):
    old, new = signatures(["old(a, b=..., *, c, d=...)", f"new({parameters})"]).values()
    assert takes_every_call(old, new) == fits
