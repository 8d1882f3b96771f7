"""The token for a call. Of all who find it expired, in any process, one renews it and the rest wait."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from django.db import connections, router
from django.db.models import Q
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from tools import secrets
from tools.contract import NotConnected, NotSetUp, ToolError
from tools.http.addresses import is_within
from tools.signin import discovery, replies
from tools.signin.client import Client
from tools.signin.models import Account, Registration, SignIn
from tools.signin.registering import registration_for

CLAIM_SECONDS = 3 * replies.SECONDS  # after which whoever was renewing is taken to have crashed
WAIT_SECONDS = CLAIM_SECONDS + 1
MAX_SECONDS = discovery.SECONDS + WAIT_SECONDS + replies.SECONDS
POLL_SECONDS = 0.1
_ENDED = ("invalid_grant", "bad_refresh_token")  # the second is GitHub's word


@sensitive_variables()
def access_token(sign_in_id: int, url: str, user: Any, refused: str = "") -> str:
    """A token that may be sent to `url`, other than the one that was `refused`. Raises `ToolError`."""
    return _beside_the_call(lambda: _obtain(sign_in_id, url, user, refused))


def _beside_the_call(work: Callable[[], str]) -> str:
    """On a thread of its own, the work is not held to a `read` tool's guard.

    Nor is it stopped with a call that is cancelled, which would lose a refresh token that was just rotated.
    """
    home = connections[router.db_for_write(Account)]
    if home.in_atomic_block:  # a test's, whose rows another thread could not see
        guards, home.execute_wrappers = home.execute_wrappers, []
        try:
            return work()
        finally:
            home.execute_wrappers = guards

    def alone() -> str:
        try:
            return work()
        finally:
            connections.close_all()

    _let_go()
    with ThreadPoolExecutor(1, thread_name_prefix="steward-token") as thread:
        return thread.submit(alone).result()


def _let_go() -> None:
    """Before a wait, so that a slow authorization server cannot use up the pool."""
    home = connections[router.db_for_write(Account)]
    if home.vendor != "sqlite" and not home.in_atomic_block:
        home.close()


@sensitive_variables()
def _obtain(sign_in_id: int, url: str, user: Any, refused: str) -> str:
    sign_in = SignIn.objects.filter(pk=sign_in_id).first()
    if sign_in is None or not is_within(url, sign_in.url):
        raise NotSetUp("The tool's sign-in is not for this address. An administrator must correct that.")
    if sign_in.is_personal and (user is None or not user.is_authenticated):
        raise ToolError(f"This tool uses a person's own {sign_in} account, so it needs a signed-in user.")
    account: Account | None = _account(sign_in, user)
    deadline = time.monotonic() + WAIT_SECONDS
    while account:
        token = readable(account.access_token)
        if token and token != refused and not (account.renew_at and account.renew_at <= timezone.now()):
            return token
        if time.monotonic() > deadline:
            raise ToolError("Signing in failed. The authorization server did not answer in time.")
        if _claim(account):
            if token := _renew(sign_in, account):
                return token
        else:
            _let_go()
            time.sleep(POLL_SECONDS)
        account = sign_in.current_accounts().filter(user=account.user_id).first()
    if sign_in.is_personal:
        raise NotConnected(sign_in.pk, str(sign_in))
    raise ToolError("The sign-in was changed just now. Try again.")


def _account(sign_in: SignIn, user: Any) -> Account | None:
    account = sign_in.current_accounts().filter(user=user.pk if sign_in.is_personal else None).first()
    if account or sign_in.is_personal:
        return account
    registration = registration_for(sign_in)
    sign_in.accounts.filter(user=None).exclude(registration__edition=sign_in.edition).delete()
    sign_in.accounts.get_or_create(user=None, defaults={"registration": registration})
    return sign_in.current_accounts().filter(user=None).first()


def _claim(account: Account) -> bool:
    """It fails if the row was renewed since it was read, so that no refresh token is used twice."""
    now = timezone.now()
    if account.claimed_until and account.claimed_until > now:
        return False  # without a write, for which SQLite has only one lock
    is_free = Q(claimed_until=None) | Q(claimed_until__lte=now)
    row = Account.objects.filter(is_free, pk=account.pk, renewals=account.renewals)
    return bool(row.update(claimed_until=now + timedelta(seconds=CLAIM_SECONDS)))


@sensitive_variables()
def _renew(sign_in: SignIn, account: Account) -> str:
    """The new token, or "" if the account has ended, or was disconnected or replaced meanwhile."""
    row = Account.objects.filter(pk=account.pk, renewals=account.renewals)
    client, refresh_token = Client(sign_in, account.registration), readable(account.refresh_token)
    _let_go()
    try:
        if not sign_in.is_personal:
            columns = client.sign_in_as_site()
        elif refresh_token:
            columns = client.refresh(refresh_token)
        elif readable(account.access_token):
            row.delete()
            return ""
        else:  # the row stays, as the key that opens it may come back
            raise NotConnected(sign_in.pk, str(sign_in))
    except Exception as error:
        reason = error.reason if isinstance(error, replies.Refused) and sign_in.is_personal else ""
        if reason in _ENDED:
            row.delete()
        elif reason == "invalid_client" and account.registration.client_id:  # Steward then registers anew
            Registration.objects.filter(pk=account.registration_id).delete()
        else:
            row.update(claimed_until=None)
            raise
        return ""
    is_stored = row.update(**columns, renewals=account.renewals + 1, claimed_until=None)
    return secrets.decrypt(columns["access_token"]) if is_stored else ""


def readable(secret: str) -> str:
    try:
        return secrets.decrypt(secret)
    except secrets.SecretUnreadable:
        return ""
