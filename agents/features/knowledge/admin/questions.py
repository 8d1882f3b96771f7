"""Trying a question, and the questions that went unanswered."""

from typing import Any

from django import forms
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied, ValidationError
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from agents.errors import StewardError
from agents.features.knowledge import asking, gaps, rights
from agents.features.knowledge.admin.page import Page
from agents.features.knowledge.search import MAX_QUERY_CHARS
from agents.principals import Person

SHOWN = 10


class TryForm(forms.Form):
    query = forms.CharField(
        label=_("Question"), max_length=MAX_QUERY_CHARS, widget=forms.TextInput({"dir": "auto"})
    )
    audience = forms.ChoiceField(label=_("Asked by"))
    person = forms.CharField(label=_("Or by the user named"), required=False)

    def __init__(self, page: Page) -> None:
        super().__init__(
            page.request.POST or None, initial={"query": page.request.GET.get("query")}, label_suffix=""
        )
        self.page = page
        self.fields["audience"].choices = [  # type: ignore[attr-defined]
            ("me", _("Me")),
            ("visitors", _("A visitor")),
            ("users", _("Anyone who is signed in")),
            ("staff", _("Any member of staff")),
            *(
                (f"group:{name}", _("A member of %s") % name)
                for name in Group.objects.values_list("name", flat=True)
            ),
        ]
        if not page.actor.is_unrestricted:  # it shows that person's own rows
            del self.fields["person"]

    def clean_person(self) -> Any:
        try:
            name = self.cleaned_data["person"]
            return get_user_model()._default_manager.get_by_natural_key(name) if name else None
        except (ObjectDoesNotExist, ValidationError):
            raise ValidationError(_("There is no such user.")) from None

    def asker(self) -> tuple[bool, Any]:
        """Whether the base admits them, and whose rows they see. An audience has none of its own."""
        base, chosen = self.page.base, self.cleaned_data["audience"]
        if user := self.cleaned_data.get("person") or (chosen == "me" and self.page.request.user):
            return base.admits(Person(user)), user
        if base.audience == "groups":
            return base.groups.filter(name=chosen.partition("group:")[2]).exists(), None
        return base.audience in ("visitors", chosen) or (
            base.audience == "users" and chosen != "visitors"
        ), None


def trying(page: Page) -> HttpResponse:
    """By POST, because a search by meaning costs money."""
    form, context = TryForm(page), dict[str, Any]()
    if form.is_valid():
        context["is_admitted"], user = form.asker()
        try:
            if context["is_admitted"]:
                within = rights.readable(user, [page.base], "document__")
                context["found"] = asking.ask(
                    page.actor, page.base, form.cleaned_data["query"], SHOWN, within
                )
        except StewardError as error:
            form.add_error(None, error.message)
    return page.render("try", form=form, **context)


def unanswered(page: Page) -> HttpResponse:
    if not page.actor.reads_logs:  # these are people's own words
        raise PermissionDenied
    return page.render("unanswered", gaps=gaps.gaps(page.base)[:200], days=gaps.DAYS)
