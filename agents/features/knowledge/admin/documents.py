"""The pages of a base's documents."""

import uuid
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from agents.admin.pages import showing_refusals
from agents.errors import StewardError
from agents.features.knowledge import adding, gaps, rights
from agents.features.knowledge.admin.page import Page
from agents.features.knowledge.models import Document
from agents.features.knowledge.models.documents import LARGE
from agents.services.access.lookup import get_or_not_found
from agents.services.configuration.inventory import Inventory
from agents.services.runs.control import worker_is_alive
from tools.plumbing import jsontext

PAGE_SIZE = 50


class AboutForm(forms.Form):
    title = forms.CharField(label=_("Title"), max_length=adding.MAX_TITLE_CHARS)
    url = forms.CharField(label=_("Link"), required=False, help_text=_("Where a citation leads. Optional."))


class AnswerForm(AboutForm):
    key = forms.CharField(initial=lambda: f"answer-{uuid.uuid4().hex[:12]}", widget=forms.HiddenInput)
    seen = forms.CharField(required=False, widget=forms.HiddenInput)  # the text that the edit began from
    title = forms.CharField(label=_("Question"), max_length=adding.MAX_TITLE_CHARS)
    text = forms.CharField(label=_("Answer"), widget=forms.Textarea({"rows": 8, "dir": "auto"}))
    field_order = ["title", "text", "url"]


def listing(page: Page) -> HttpResponse:
    request, base = page.request, page.base
    documents = rights.managed(page.actor, base)
    if request.method == "POST":
        page.require_editor()
        if "retry" in request.POST:
            messages.info(request, _("Queued again: %d.") % adding.retry(page.actor, documents))
        else:
            _upload(page)
        return page.go_to("documents")
    counts = dict(documents.values_list("status").annotate(Count("pk")).order_by())
    shown, status, sought = (
        documents.defer(*LARGE),
        request.GET.get("status"),
        request.GET.get("q", "").strip(),
    )
    if status in Document.Status.values:
        shown = shown.filter(status=status)
    if sought := jsontext.clean_text(sought):
        shown = shown.filter(Q(title__icontains=sought) | Q(key__icontains=sought))
    sources: list[Any] = [*base.web.all(), *base.rows.all()]
    is_busy = bool(counts.keys() & {"queued", "indexing"} or any(not source.seen_at for source in sources))
    return page.render(
        "contents" if "part" in request.GET else "documents",
        documents=Paginator(shown.order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("p")),
        counts=[(key, label, counts[key]) for key, label in Document.Status.choices if key in counts],
        sources=[(source, f"admin:steward_{source._meta.model_name}_change") for source in sources],
        sought=sought,
        is_busy=is_busy,
        no_worker=is_busy and not worker_is_alive(),
        may_retry=page.may_change and documents.exclude(error="").exists(),
        is_rebuilding=base.indexes.count() > 1,
        is_unused=not any(base.name in spec.knowledge for spec in Inventory().specs),
        max_files=settings.DATA_UPLOAD_MAX_NUMBER_FILES,
    )


def _upload(page: Page) -> None:
    files, names = page.request.FILES.getlist("files"), set()
    for file in files:
        with showing_refusals(page.request):
            name = str(file.name)
            if name in names:
                raise StewardError(
                    "invalid_request", _("Two files are named %s. Only the first was added.") % name
                )
            adding.check_size(name, file.size or 0)
            adding.add_file(page.actor, page.base, name, file.read())
            names.add(name)
    if names:
        messages.success(
            page.request, ngettext("%d file was added.", "%d files were added.", len(names)) % len(names)
        )
    elif not files:
        messages.error(page.request, _("Choose one or more files."))


def typing(page: Page) -> HttpResponse:
    page.require_editor()
    request = page.request
    form = AnswerForm(
        request.POST or None, initial={"title": request.GET.get("question", "")}, label_suffix=""
    )
    if _saved(page, form, None):
        return page.go_to("unanswered" if "back" in request.GET else "documents")
    return page.render("answer", form=form, title=_("Add a question and its answer"))


def one(page: Page, key: int) -> HttpResponse:
    request, form = page.request, None
    document = get_or_not_found(rights.managed(page.actor, page.base).defer(*LARGE), key)
    if "retry" in request.POST:
        page.require_editor()
        adding.retry(page.actor, Document.objects.filter(pk=key))
        return page.go_to("document", key)
    if page.may_change and document.kind in ("file", "text"):
        initial = {"title": document.title, "url": document.url, "key": document.key, "seen": document.given}
        initial |= {"text": document.text} if document.kind == "text" else {}
        form = (AnswerForm if "text" in initial else AboutForm)(
            request.POST or None, initial=initial, label_suffix=""
        )
        if _saved(page, form, document):
            return page.go_to("documents")
    passages = document.passages.filter(index__live=True).order_by("pk").defer("terms", "counts")
    return page.render(
        "document",
        document=document,
        form=form,
        passages=Paginator(passages, PAGE_SIZE).get_page(request.GET.get("p")),
        title=str(document),
    )


def _saved(page: Page, form: Any, document: Document | None) -> bool:
    if not form.is_valid():
        return False
    values = dict(form.cleaned_data)
    seen = values.pop("seen", "")
    if document and "text" in values and document.given not in (seen, adding.digest_of(values["text"])):
        form.data = form.data.copy()
        form.data["seen"] = document.given
        text = _("This was changed after you opened the page. It now says “%s”. Save again to replace that.")
        form.add_error("text", text % document.text[:500])
        return False
    if not document and (other := gaps.answer_to(page.base, values["title"], but=values["key"])):
        text = _("This question has an answer already: “%s”. Change that one under Documents.")
        form.add_error("title", text % other.text[:500])
        return False
    try:
        if "text" in values:
            adding.add_text(page.actor, page.base, **values | ({"key": document.key} if document else {}))
        elif document:
            adding.describe_anew(page.actor, document, **values)
    except StewardError as error:
        form.add_error(None, error.message)
        return False
    messages.success(page.request, _("“%s” was saved.") % values["title"])
    return True


def deleting(page: Page, key: int) -> HttpResponse:
    page.require_editor()
    document = rights.managed(page.actor, page.base).defer(*LARGE).filter(pk=key).first()
    if document and page.request.method != "POST":
        return page.render("delete", document=document, title=_("Delete “%s”?") % document)
    if document:  # or this is the second half of a double click
        with showing_refusals(page.request):
            adding.delete(page.actor, document)
            messages.success(page.request, _("“%s” was deleted.") % document)
    return page.go_to("documents")
