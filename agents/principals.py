"""Who is asking: a person with an account, a visitor, or the site's own code."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.models import AnonymousUser
from django.db.models import Q

from tools.plumbing import sql
from tools.plumbing.shares import Asker

BACKGROUND = ("bulk", "test", "indexing", "trigger")  # the values of `Run.via` for which nobody sits waiting
ASKER_COLUMNS = ("user_id", "via", "visitor_id")  # of a run, as `asker_of` takes them


def asker_of(user_id: object, via: str = "", visitor_id: object = None) -> Asker:
    """Whose share of each pool some work counts against. All of a person's keys and sessions have one.

    So do all visitors together, since anyone can be many of them. They come after people who are signed in.
    """
    if visitor_id is not None:
        return Asker("visitors", background=True)
    return Asker("site" if user_id is None else f"user {user_id}", via in BACKGROUND)


class Principal(ABC):
    user: Any  # what tools and agents get as `context.user`
    visitor: Any = None
    address = ""  # where a visitor's request came from. A worker does not know it.
    is_person = False  # someone is there to confirm an action, and to be counted against a limit

    @staticmethod
    def of(user: Any) -> "Principal":
        """From how programs spell it, which is None for the site."""
        return SITE if user is None else getattr(user, "steward_guest", None) or Person(user)

    @staticmethod
    def behind(row: Any) -> "Principal":
        return Guest(row.visitor) if row.visitor_id else Principal.of(row.user)

    @property
    def columns(self) -> dict[str, Any]:
        """How a run, a conversation or an upload stores whose it is."""
        return {"user": None if self.visitor else self.user, "visitor": self.visitor}

    @property
    def identity(self) -> object:
        return f"visitor {self.visitor.pk}" if self.visitor else self.user and self.user.pk

    @property
    def asker(self) -> Asker:
        return asker_of(self.user and self.user.pk, visitor_id=self.visitor)

    @property
    @abstractmethod
    def is_active(self) -> bool: ...

    @property
    @abstractmethod
    def is_staff(self) -> bool: ...

    @property
    @abstractmethod
    def is_unrestricted(self) -> bool: ...

    @abstractmethod
    def has_perm(self, permission: str) -> bool: ...

    @abstractmethod
    def is_in_groups(self, **lookups: Any) -> bool: ...

    @abstractmethod
    def owns(self, row: Any) -> bool: ...

    @abstractmethod
    def own_rows(self, path: str) -> Q:
        """The rows that `owns` is true for, reached by a path such as "run__"."""

    @abstractmethod
    def as_of_now(self) -> "Principal | None":
        """With the rights that they have now, since Django caches them on a user. None if they are gone."""

    def is_in(self, audience: str, groups: Sequence[str]) -> bool:
        if not self.is_active:
            return False
        if audience in ("users", "visitors") or self.is_unrestricted:
            return True
        return self.is_in_groups(name__in=groups) if audience == "groups" else self.is_staff


@dataclass(frozen=True)
class Person(Principal):
    user: Any
    is_person = True

    @property
    def is_active(self) -> bool:
        return bool(self.user.is_authenticated and self.user.is_active)

    @property
    def is_staff(self) -> bool:
        return bool(getattr(self.user, "is_staff", False))

    @property
    def is_unrestricted(self) -> bool:
        return bool(self.user.is_active and getattr(self.user, "is_superuser", False))

    def has_perm(self, permission: str) -> bool:
        return bool(self.user.has_perm(permission))

    def is_in_groups(self, **lookups: Any) -> bool:
        return hasattr(self.user, "groups") and self.user.groups.filter(**lookups).exists()

    def owns(self, row: Any) -> bool:
        return row.user_id is not None and row.user_id == self.user.pk

    def own_rows(self, path: str) -> Q:
        # An anonymous user's key is None, so comparing with `=` would match the site's rows.
        return Q(**{f"{path}user__in": [self.user.pk]})

    def as_of_now(self) -> Principal | None:
        return active_person(self.user.pk)


class Guest(Principal):
    is_person = is_active = True
    is_staff = is_unrestricted = False

    def __init__(self, visitor: Any, address: str = "") -> None:
        self.visitor, self.address = visitor, address
        self.user = AnonymousUser()
        self.user.steward_guest = self

    def has_perm(self, permission: str) -> bool:
        return False

    def is_in_groups(self, **lookups: Any) -> bool:
        return False

    def is_in(self, audience: str, groups: Sequence[str]) -> bool:
        return audience == "visitors"

    def owns(self, row: Any) -> bool:
        return row.visitor_id == self.visitor.pk

    def own_rows(self, path: str) -> Q:
        return Q(**{f"{path}visitor__in": [self.visitor.pk]})

    def as_of_now(self) -> Principal:
        """What they asked for goes on after their token has ended."""
        return self


class Site(Principal):
    """Its commands and its code. It passes every check of rights, but cannot stand in for a person."""

    user = None
    is_active = is_staff = is_unrestricted = True

    def has_perm(self, permission: str) -> bool:
        return True

    def is_in_groups(self, **lookups: Any) -> bool:
        return False

    def owns(self, row: Any) -> bool:
        return row.user_id is None and getattr(row, "visitor_id", None) is None

    def own_rows(self, path: str) -> Q:
        return Q(**{f"{path}user": None, f"{path}visitor": None})

    def as_of_now(self) -> Principal:
        return self


SITE = Site()


def active_person(user_id: object) -> Person | None:
    user = sql.first(get_user_model(), pk=user_id)
    return Person(user) if user and user.is_active else None
