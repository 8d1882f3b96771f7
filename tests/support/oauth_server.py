"""A real authorization server on loopback: oauthlib decides, and this module only stores for it."""

import base64
import json
import secrets
import threading
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from oauthlib.oauth2 import FatalClientError, OAuth2Error, RequestValidator, Server

from tests.support.remote_fixtures import WebServer

SCOPES = ["contacts", "offline_access"]


class Store(RequestValidator):
    """It demands PKCE, rotates refresh tokens, and ends a whole grant when an old one is used again."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh, self.spent = {}, {}, {}, {}, {}
        self.rotates = True

    def _credentials(self, request):
        if header := request.headers.get("Authorization"):
            id, secret = map(unquote_plus, base64.b64decode(header.split()[1]).decode().split(":"))
            return id, secret, "client_secret_basic"
        return request.client_id, request.client_secret, "client_secret_post"

    def client_authentication_required(self, request):
        client = self.clients.get(self._credentials(request)[0])
        return not client or bool(client.secret)

    def authenticate_client(self, request):
        id, *proof = self._credentials(request)
        client = request.client = self.clients.get(id)
        return bool(client) and proof == [client.secret, client.method]

    def authenticate_client_id(self, client_id, request):
        request.client = self.clients.get(client_id)
        return bool(request.client)

    def validate_client_id(self, client_id, request):
        return self.authenticate_client_id(client_id, request)

    def validate_redirect_uri(self, client_id, redirect_uri, request):
        return redirect_uri in self.clients[client_id].redirect_uris

    def validate_response_type(self, client_id, response_type, client, request):
        return response_type == "code"

    def validate_grant_type(self, client_id, grant_type, client, request):
        return True

    def get_default_scopes(self, client_id, request):
        return []

    def validate_scopes(self, client_id, scopes, client, request):
        return set(scopes) <= set(SCOPES)

    def is_pkce_required(self, client_id, request):
        return True

    def save_authorization_code(self, client_id, code, request):
        self.codes[code["code"]] = request

    def validate_code(self, client_id, code, client, request):
        asked = self.codes.get(code)
        if not asked or asked.client_id != client.client_id or _resource(asked) != _resource(request):
            return False
        request.user, request.scopes = asked.user, asked.scopes
        return True

    def get_code_challenge(self, code, request):
        return self.codes[code].code_challenge

    def get_code_challenge_method(self, code, request):
        return self.codes[code].code_challenge_method

    def confirm_redirect_uri(self, client_id, code, redirect_uri, client, request):
        return redirect_uri == self.codes[code].redirect_uri

    def invalidate_authorization_code(self, client_id, code, request):
        del self.codes[code]

    def save_bearer_token(self, token, request):
        grant = SimpleNamespace(
            user=request.user or "site",
            client=request.client.client_id,
            scopes=request.scopes,
            resource=_resource(request),
        )
        self.access[token["access_token"]] = grant
        if request.refresh_token and not self.rotates:
            token.pop("refresh_token", None)
        elif "refresh_token" in token:
            self.spent[request.refresh_token] = self.refresh.pop(request.refresh_token, None)
            self.refresh[token["refresh_token"]] = grant

    def validate_refresh_token(self, refresh_token, client, request):
        if stolen := self.spent.get(refresh_token):
            for tokens in (self.access, self.refresh):
                for token in [token for token, grant in tokens.items() if grant.user == stolen.user]:
                    del tokens[token]
        grant = self.refresh.get(refresh_token)
        request.user = grant and grant.user
        return bool(grant) and grant.client == client.client_id

    def get_original_scopes(self, refresh_token, request):
        return self.refresh[refresh_token].scopes

    def revoke_token(self, token, token_type_hint, request):
        self.access.pop(token, None)
        self.refresh.pop(token, None)


def _resource(request):
    return getattr(request, "resource", None)


class AuthorizationServer(WebServer):
    def __init__(self):
        super().__init__()
        self.store, self.lock, self.behave = Store(), threading.Lock(), self._serve
        self.oauth = Server(self.store, token_expires_in=3600)
        self.before_token = lambda: None
        self.metadata_path = "/.well-known/oauth-authorization-server"
        self.metadata = {
            "issuer": self.url,
            **{f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token")},
            **{f"{name}_endpoint": f"{self.url}/{name}" for name in ("revocation", "registration")},
            "scopes_supported": SCOPES,
            "code_challenge_methods_supported": ["S256"],
        }

    def add_client(self, id, secret, redirect_uris=(), method="client_secret_basic"):
        client = SimpleNamespace(client_id=id, secret=secret, redirect_uris=redirect_uris, method=method)
        self.store.clients[id] = client

    def grant_for(self, header):
        """What an Authorization header stands for, if anything."""
        return self.store.access.get((header or "").removeprefix("Bearer "))

    def grants(self):
        """The kind of every request for a token so far."""
        asked = [each for each in self.received if each.target == "/token"]
        return [dict(parse_qsl(each.body.decode()))["grant_type"] for each in asked]

    def _serve(self, handler):
        path, body = urlsplit(handler.path).path, handler.body.decode()
        request = self.url + handler.path, handler.command, body, dict(handler.headers)
        if path == "/token":
            self.before_token()
        with self.lock:
            try:
                headers, content, status = self._answer(path, *request)
            except (FatalClientError, OAuth2Error) as error:
                headers, content, status = {}, error.json, error.status_code
        handler.send(content or b"", status, headers)

    def _answer(self, path, uri, method, body, headers):
        if path == self.metadata_path:
            return {}, self.metadata, 200
        if path == "/token":
            return self.oauth.create_token_response(uri, method, body, headers)
        if path == "/revocation":
            return self.oauth.create_revocation_response(uri, method, body, headers)
        if path == "/registration":
            wanted, id = json.loads(body), secrets.token_hex(8)
            proof = wanted["token_endpoint_auth_method"]
            secret = None if proof == "none" else secrets.token_hex(8)
            self.add_client(id, secret, wanted["redirect_uris"], proof)
            return {}, wanted | {"client_id": id, "client_secret": secret}, 201
        if path != "/authorization":
            return {}, "", 404
        scopes, _ = self.oauth.validate_authorization_request(uri)
        if method == "GET":
            page = """<!doctype html><link rel="icon" href="data:,"><form method="post">
                <label>Account <input name="user"></label><button>Allow</button>"""
            return {"Content-Type": "text/html"}, page, 200
        return self.oauth.create_authorization_response(uri, scopes=scopes, credentials=dict(parse_qsl(body)))
