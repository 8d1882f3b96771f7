"""OAuth's requests. Authlib writes them, and is imported on use because most sites never need it."""

import re
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from tools import secrets
from tools.contract import NotSetUp, ToolError
from tools.signin import replies
from tools.signin.discovery import Server
from tools.signin.models import Registration, SignIn

EARLY_SECONDS = 60  # a token is renewed before it ends, so that it lasts through the call


class Client:
    def __init__(self, sign_in: SignIn, registration: Registration) -> None:
        self.sign_in, self.registration = sign_in, registration
        self.server = Server.model_validate(registration.server)
        self.identity = registration if registration.client_id else sign_in
        self.parameters = dict(parse_qsl(sign_in.parameters))
        self.resource = self.parameters.pop("resource", self.server.resource) or None

    def authorization_url(self, state: str, verifier: str) -> str:
        from authlib.common.urls import add_params_to_uri
        from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
        from authlib.oauth2.rfc7636 import create_s256_code_challenge

        return prepare_grant_uri(
            add_params_to_uri(self.server.authorization_endpoint or "", list(self.parameters.items())),
            self.identity.client_id,
            "code",
            self.registration.redirect_uri,
            self.server.scope,
            state,
            code_challenge=create_s256_code_challenge(verifier),
            code_challenge_method="S256",
            resource=self.resource,
        )

    @sensitive_variables()
    def redeem(self, code: str, verifier: str) -> dict[str, Any]:
        redirect_uri = self.registration.redirect_uri
        return self._tokens(
            "authorization_code", code=code, code_verifier=verifier, redirect_uri=redirect_uri
        )

    @sensitive_variables()
    def refresh(self, token: str) -> dict[str, Any]:
        return self._tokens("refresh_token", refresh_token=token)

    def sign_in_as_site(self) -> dict[str, Any]:
        if not self.sign_in.client_secret:
            name = self.sign_in.name
            raise NotSetUp(f"The sign-in '{name}' has no client secret yet. An administrator must enter it.")
        return self._tokens("client_credentials", body=urlencode(self.parameters), scope=self.server.scope)

    @sensitive_variables()
    def revoke(self, token: str, kind: str) -> None:
        from authlib.oauth2.rfc7009 import prepare_revoke_token_request

        if self.server.revocation_endpoint:
            self._post(self.server.revocation_endpoint, prepare_revoke_token_request(token, kind)[0])

    @sensitive_variables()
    def _tokens(self, grant: str, **values: Any) -> dict[str, Any]:
        """The columns of an `Account`. A refresh token that was not replaced is left out, and so stays."""
        from authlib.oauth2.rfc6749.parameters import prepare_token_request

        body = prepare_token_request(grant, resource=self.resource, **values)
        given = self._post(self.server.token_endpoint, body)
        access, refresh = given.get("access_token"), given.get("refresh_token")
        if not (isinstance(access, str) and re.fullmatch(r"[!-~]+", access)):
            raise ToolError("The authorization server's reply holds no usable token.")
        columns: dict[str, Any] = {"access_token": secrets.encrypt(access), "renew_at": None}
        if refresh and isinstance(refresh, str):
            columns["refresh_token"] = secrets.encrypt(refresh)
        if lifetime := re.fullmatch(r"([1-9][0-9]{0,8})(\.[0-9]*)?", str(given.get("expires_in"))):
            seconds = int(lifetime[1])
            columns["renew_at"] = timezone.now() + timedelta(
                seconds=max(seconds - EARLY_SECONDS, seconds / 2)
            )
        return columns

    @sensitive_variables()
    def _post(self, url: str, body: str) -> dict[str, Any]:
        from authlib.oauth2 import ClientAuth

        try:
            secret = secrets.decrypt(self.identity.client_secret)
        except secrets.SecretUnreadable as error:
            raise NotSetUp(str(error)) from None
        proof = ClientAuth(
            self.identity.client_id, secret, self.identity.client_authentication if secret else "none"
        )
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return replies.granted(replies.send("POST", *proof.prepare("POST", url, form, body)))
