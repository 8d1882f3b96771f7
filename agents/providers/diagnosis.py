"""Testing a provider's settings, for people."""

import contextlib
import dataclasses
import re
from typing import NamedTuple

from django.utils.translation import gettext as _

from agents.providers.abort import Abort
from agents.providers.completion import complete, exchange
from agents.providers.embeddings import embed
from agents.providers.errors import ProviderError
from agents.providers.messages import Endpoint, Request
from agents.providers.replies.classify import classify, is_error
from agents.providers.replies.events import read_events
from agents.providers.shapes import as_dicts, as_text
from tools.plumbing.jsontext import clean_text

LIST_SECONDS = 15
CALL_SECONDS = 90
SHOWN_MODELS = 20

_PROBE = Request(
    messages=[{"role": "user", "content": "Use the add tool to add 17 and 25."}],
    tools=[
        {
            "type": "function",
            "function": {
                "name": "add",
                "description": "Add two numbers.",
                "parameters": {
                    "type": "object",
                    "properties": {"a": {"type": "number"}, "b": {"type": "number"}},
                    "required": ["a", "b"],
                },
            },
        }
    ],
)


class ConnectionCheck(NamedTuple):
    ok: bool
    text: str
    deployed_model: str = ""  # if the test call told it


def list_models(endpoint: Endpoint) -> list[str]:
    """The names of the server's models, sorted. Raises `ProviderError`."""
    if endpoint.kind == "demo":
        return ["demo"]
    endpoint = dataclasses.replace(endpoint, timeout=min(endpoint.timeout, LIST_SECONDS))
    with exchange(endpoint, None, Abort()) as opened:
        documents = list(read_events(opened.chunks))
        if failures := list(filter(is_error, documents)):
            raise classify(failures)
        if len(documents) == 1 and "id" not in documents[0]:  # else the list came bare
            if not documents[0].keys() & {"data", "models"}:
                raise ProviderError("bad_base_url", "The reply is not a list of models.")
            documents = as_dicts(documents[0].get("data") or documents[0].get("models"))
    names = {clean_text(as_text(model.get("id") or model.get("name"))) for model in documents}
    return sorted(
        {name.removeprefix("models/") if endpoint.kind == "gemini" else name for name in names} - {""}
    )


def check_connection(endpoint: Endpoint) -> list[ConnectionCheck]:
    """List the models, then have one call a tool. The texts are for staff: they may name the address."""
    if endpoint.kind == "demo":
        return [ConnectionCheck(True, _("The demo provider needs no connection. It is not an AI model."))]
    try:
        models = list_models(endpoint)
    except ProviderError as error:
        if error.code == "provider_unreachable" or not endpoint.model:
            return [_failure(_("The models could not be listed."), error)]
        # Some servers list no models, and some keys may only complete.
        call = _try_call(endpoint)
        return [ConnectionCheck(True, _("The server does not list its models.")), call] if call.ok else [call]
    shown = ", ".join(models[:SHOWN_MODELS]) + (", …" if len(models) > SHOWN_MODELS else "")
    listed = _("Connected. Models offered (%(count)d): %(names)s") % {
        "count": len(models),
        "names": shown or "-",
    }
    # Among several, any choice of ours might be a costly one.
    chat_models = [name for name in models if not re.search("embed|rerank|whisper|tts", name)]
    model = endpoint.model or (chat_models[0] if len(chat_models) == 1 else "")
    if not model:
        untried = _("No tool call was tried. Add a preset that names a model, then test again.")
        return [ConnectionCheck(True, listed), ConnectionCheck(False, untried)]
    return [ConnectionCheck(True, listed), _try_call(dataclasses.replace(endpoint, model=model))]


def _try_call(endpoint: Endpoint) -> ConnectionCheck:
    names = {"model": endpoint.model}
    endpoint = dataclasses.replace(
        endpoint,
        timeout=min(endpoint.timeout, CALL_SECONDS),
        max_output_tokens=endpoint.max_output_tokens or 2000,
    )
    try:
        reply = complete(endpoint, _PROBE)
    except ProviderError as error:
        if error.code not in ("provider_auth", "provider_timeout", "rate_limited", "quota_exceeded"):
            with contextlib.suppress(ProviderError):  # servers refuse to chat with such a model in many ways
                embed(dataclasses.replace(endpoint, stream=False), ["Hello"], Abort())
                return ConnectionCheck(
                    True, _("%(model)s is an embedding model, for knowledge only.") % names
                )
        return _failure(_("The test call to %(model)s failed.") % names, error)
    if any(call["name"] == "add" for call in reply.message.get("tool_calls", ())):
        text = _("%(model)s answered with a tool call, as asked.")
        return ConnectionCheck(True, text % names, reply.usage.deployed_model)
    text = _(
        "%(model)s answered, but did not call the tool. For agents with tools, choose a model that supports "
        "them, or switch on tool calling at the server."
    )
    return ConnectionCheck(False, text % names, reply.usage.deployed_model)


def _failure(what: str, error: ProviderError) -> ConnectionCheck:
    return ConnectionCheck(False, f"{what} {error.message} {error.detail}")
