"""Reads a Chat Completions request. Fields that are not named here, such as sampling, are ignored."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.api import parsing
from agents.conf import conf
from agents.definitions.spec import AgentSpec
from agents.definitions.structured import Format
from agents.errors import Invalid
from agents.interop.openai import open_webui
from agents.interop.openai.errors import BadField, Unsupported
from agents.interop.openai.messages import Turn, read_messages, stored_history
from agents.services.access import Actor, usable_agent
from agents.services.runs.resending import Submission
from agents.services.runs.starting import RunRequest

OWN_TOOLS = gettext_lazy("An agent uses its own tools and cannot call the client's. Send none.")
TEXT_ONLY = gettext_lazy("An agent answers in text only.")
NO_TOKENS = gettext_lazy("An agent gives no access to its model's tokens.")
# What cannot be honoured: the values that ask for nothing, besides empty ones, and why.
REFUSED: dict[str, tuple[list[Any], Any]] = {
    "n": ([1], gettext_lazy("An agent gives one answer to a request.")),
    "tools": ([], OWN_TOOLS),
    "functions": ([], OWN_TOOLS),
    "tool_choice": (["none", "auto"], OWN_TOOLS),
    "function_call": (["none", "auto"], OWN_TOOLS),
    "web_search_options": ([], gettext_lazy("An agent searches only with its own tools.")),
    "logprobs": ([], NO_TOKENS),
    "top_logprobs": ([], NO_TOKENS),
    "logit_bias": ([], NO_TOKENS),
    "audio": ([], TEXT_ONLY),
    "modalities": ([["text"]], TEXT_ONLY),
}
SDK_TIMEOUT_SECONDS, SDK_BACK_OFF_SECONDS = 600, 60


@dataclass(frozen=True)
class Completion:
    agent: AgentSpec
    history: list[Turn]
    question: Turn
    structured: bool
    stop: list[str]
    stream: bool
    include_usage: bool
    submission: Submission

    def run_request(self, actor: Actor) -> RunRequest:
        return RunRequest(
            agent=self.agent,
            message=self.question.text,
            attachments=self.question.files,
            stateless=True,
            history=stored_history(actor, self.history),
            untrusted_history="the history that the caller supplied" if self.history else "",
            via="openai",
        )


def read_completion(request: HttpRequest, actor: Actor) -> Completion:
    body = parsing.json_object(parsing.read_bytes(request, 2 * conf.MAX_ATTACHMENT_BYTES))
    name = _typed(body, "model", str)
    if not name:
        raise BadField("model", _("Give the name of an agent."))
    agent = usable_agent(actor, name)
    if body.get("tool_choice") == "none" or open_webui.offers_unasked(body.get("tools")):
        body.pop("tools", None)
    for field, (harmless, why) in REFUSED.items():
        if body.get(field) and body[field] not in harmless:
            raise Unsupported(field, str(why))
    history, question = read_messages(body.get("messages"))
    schema = _schema(agent, body.get("response_format") or None)
    content = [name, body["messages"], schema]
    return Completion(
        agent=agent if schema is None else replace(agent, output_schema=schema),
        history=history,
        question=question,
        structured=schema is not None,
        stop=_stop(body.get("stop") or []),
        stream=_typed(body, "stream", bool),
        include_usage=_typed(_typed(body, "stream_options", dict), "include_usage", bool),
        submission=Submission(content, request.headers.get("Idempotency-Key", ""), _retry_of_last(request)),
    )


def _typed(holder: dict[str, Any], field: str, kind: type) -> Any:
    value = holder.get(field)
    if value is not None and not isinstance(value, kind):
        wanted = {str: _("Send text."), bool: _("Send true or false."), dict: _("Send an object.")}
        raise BadField(field, wanted[kind], "invalid_type")
    return value or kind()


def _schema(agent: AgentSpec, response_format: Any) -> dict[str, Any] | None:
    """An empty schema stands for any object, which the agent's own schema narrows."""
    try:
        wanted = Format.of(response_format)
    except Invalid as error:
        raise BadField("response_format", error.message, error.code) from None
    if wanted is None:
        return None
    if agent.in_code:
        raise Unsupported("response_format", _("This agent's code decides the form of its answer."))
    return wanted.schema or agent.output_schema or {}


def _stop(given: Any) -> list[str]:
    sequences = given if isinstance(given, list) else [given]
    if len(sequences) > 16 or not all(isinstance(each, str) for each in sequences):
        raise BadField("stop", _("Send text, or a list of up to 16 texts."))
    return list(filter(None, sequences))


def _retry_of_last(request: HttpRequest) -> timedelta | None:
    """OpenAI's SDKs number their retries and name their timeout, which dates the first attempt."""

    def number(header: str) -> int:
        whole = request.headers.get(f"x-stainless-{header}", "").partition(".")[0]
        return int(whole[:5]) if whole.isdecimal() else 0

    each = (number("read-timeout") or number("timeout") or SDK_TIMEOUT_SECONDS) + SDK_BACK_OFF_SECONDS
    return timedelta(seconds=number("retry-count") * each) or None
