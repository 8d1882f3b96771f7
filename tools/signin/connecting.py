"""A user connects their own account, by the authorization code flow with PKCE, and disconnects it."""

from collections.abc import Mapping
from datetime import timedelta
from secrets import token_urlsafe
from typing import Any

from django.db import IntegrityError, router, transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from tools import secrets
from tools.contract import ToolError
from tools.plumbing import jsontext
from tools.signin import replies
from tools.signin.client import Client
from tools.signin.models import Account, PendingConnection, SignIn
from tools.signin.registering import registration_for
from tools.signin.tokens import readable

TIME_TO_AGREE = timedelta(minutes=15)


class NotCompleted(Exception):
    """The user can mend it by starting again. The text is for them."""


@sensitive_variables()
def begin(sign_in: SignIn, user: Any, redirect_uri: str, document_url: str) -> str:
    """The address to send this user's browser to. Raises `ToolError`."""
    long_ago = timezone.now() - TIME_TO_AGREE
    PendingConnection.objects.filter(created_at__lt=long_ago).delete()
    # Servers forget clients that nobody uses, and tell only the user's browser.
    sign_in.registrations.filter(created_at__lt=long_ago, accounts=None, pending=None).delete()
    state, verifier = token_urlsafe(32), token_urlsafe(64)
    try:
        registration = registration_for(sign_in, redirect_uri, document_url)
        registration.pending.create(
            state=jsontext.digest(state), user=user, verifier=secrets.encrypt(verifier)
        )
    except IntegrityError:
        raise ToolError("The sign-in was changed just now. Try again.") from None
    return Client(sign_in, registration).authorization_url(state, verifier)


@sensitive_variables()
def finish(sign_in: SignIn, user: Any, answer: Mapping[str, Any]) -> None:
    """`answer` is the query that came to this sign-in's redirect address. Raises `NotCompleted`, `ToolError`.

    Each sign-in has its own such address, so one server cannot have another's code sent to itself.
    """
    expired = NotCompleted(_("This attempt has expired, or was begun by someone else. Please start again."))
    mine = PendingConnection.objects.filter(
        state=jsontext.digest(answer.get("state", "")),
        user=user,
        registration__sign_in=sign_in,
        registration__edition=sign_in.edition,
        created_at__gte=timezone.now() - TIME_TO_AGREE,
    )
    pending = mine.select_related("registration").first()
    if pending is None or not PendingConnection.objects.filter(pk=pending.pk).delete()[0]:
        raise expired
    client = Client(sign_in, pending.registration)
    server = client.server
    names_itself = "iss" in answer or server.authorization_response_iss_parameter_supported
    if server.issuer and names_itself and answer.get("iss") != server.issuer:  # RFC 9207
        raise ToolError("The answer came from another authorization server than the one that was asked.")
    if answer.get("error") == "access_denied":
        raise NotCompleted(_("Access was not granted, so nothing was connected."))
    if "error" in answer or not answer.get("code"):
        raise replies.Refused(answer.get("error"))
    columns = client.redeem(answer["code"], readable(pending.verifier))
    try:
        with transaction.atomic(using=router.db_for_write(Account)):
            # A new row, so that a renewal of the old one that is under way cannot overwrite it.
            sign_in.accounts.filter(user=user).delete()
            sign_in.accounts.create(user=user, registration=pending.registration, **columns)
    except IntegrityError:  # the sign-in was changed meanwhile, or another tab was quicker
        raise expired from None


@sensitive_variables()
def disconnect(sign_in: SignIn, user: Any) -> bool:
    """The tokens are deleted in any case. Returns False if the service could not be told to revoke them."""
    account = sign_in.current_accounts().filter(user=user).first()
    sign_in.accounts.filter(user=user).delete()
    if account is None:
        return True
    try:
        for kind in ("refresh_token", "access_token"):
            if token := readable(getattr(account, kind)):
                Client(sign_in, account.registration).revoke(token, kind)
    except ToolError as error:
        # A server need not be able to revoke access tokens, which end by themselves.
        return isinstance(error, replies.Refused) and error.reason == "unsupported_token_type"
    return True
