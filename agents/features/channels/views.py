"""The address that a vendor delivers to, and the pages on which people link and unlink their accounts."""

from django.contrib.auth.decorators import login_not_required, login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_deny
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.debug import sensitive_variables
from django.views.decorators.http import require_http_methods

from agents import languages
from agents.features.channels import linking, outbox, receiving
from agents.features.channels.models import Channel, Sender
from agents.links import link
from agents.models import Approval
from tools.plumbing import jsontext
from tools.secrets import SecretUnreadable

MAX_BYTES = 4 * 1024 * 1024  # WhatsApp sends up to 3 MB


def _plain(text: str, status: int = 200) -> HttpResponse:
    return HttpResponse(
        text, "text/plain; charset=utf-8", status, headers={"X-Content-Type-Options": "nosniff"}
    )


@transaction.non_atomic_requests
@login_not_required
@csrf_exempt
@require_http_methods(["GET", "POST"])
@sensitive_variables()
def receive(request: HttpRequest, name: str) -> HttpResponse:
    """A channel that is switched off refuses, so the vendor keeps the message and tries again."""
    channel = Channel.objects.filter(name=name, active=True).first()
    if channel is None:
        return _plain("There is no such channel, or it is switched off.", 404)
    try:
        vendor, site = channel.vendor(), f"{request.scheme}://{request.get_host()}"
    except SecretUnreadable as error:
        receiving.note_problem(channel, str(error))
        return _plain("The channel's secrets cannot be read.", 503)
    if request.method == "GET":
        if (answer := vendor.handshake(request.GET.dict())) is None:
            return _plain("The verify token is wrong.", 403)
        receiving.note_heard(channel, site)
        return _plain(answer)
    if len(body := request.read(MAX_BYTES + 1)) > MAX_BYTES:
        return _plain("The body is too large.", 413)
    if not vendor.is_genuine(request.headers, body):
        receiving.note_problem(
            channel, "The last delivery had a wrong signature. Check the channel's secret."
        )
        return _plain("The signature is wrong.", 403)
    receiving.note_heard(channel, site)
    found = []
    try:
        for each in vendor.read(jsontext.parse(body)):
            found.append(each)
    except (ValueError, LookupError, TypeError, AttributeError) as error:  # it would be the same next time
        receiving.note_problem(
            channel, f"The last delivery could not be read whole ({type(error).__name__})."
        )
    receiving.store(channel, found)
    return _plain("OK")


@never_cache
@xframe_options_deny
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
@csrf_protect
def link_page(request: HttpRequest, name: str, token: str) -> HttpResponse:
    """Opening it changes nothing, so neither a preview nor another site can link anyone."""
    if request.method == "POST" and (linked := linking.link(token, request.user)):
        waiting = Approval.objects.filter(run__conversation__channel_thread__sender=linked, status="pending")
        approval = waiting.filter(approver="user").order_by("created_at").last()
        return redirect(
            link(request, "steward:approval", approval.pk) if approval else link(request, "steward:channels")
        )
    sender = linking.invited(token).select_related("channel").first()
    context = {"sender": sender, "is_spent": sender is None, "linked": () if sender else _linked_to(request)}
    return render(request, "steward/channels.html", context, status=200 if sender else 410)


@never_cache
@xframe_options_deny
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
@csrf_protect
def accounts_page(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "steward/channels.html", {"linked": _linked_to(request)})
    for sender in _linked_to(request):
        with transaction.atomic(), languages.chosen(sender.language):
            is_chosen = str(sender.pk) == request.POST.get("unlink")
            if is_chosen and linking.locked(sender).user_id == request.user.pk and linking.unlink(sender):
                outbox.put(sender, _("This chat is not linked to any account now."))
    return redirect(request.path)


def _linked_to(request: HttpRequest) -> list[Sender]:
    return list(Sender.objects.filter(user=request.user.pk).select_related("channel").order_by("pk"))
