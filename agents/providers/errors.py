"""Why an attempt failed: a stable code, what to do about it, and whether to try again."""

from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from agents.providers.messages import Usage


class Fault(NamedTuple):
    message: Any  # lazy text
    retries: int = 0
    billable: bool = False
    passes: bool = False  # it lies with the provider, and ends without anyone's help


FAULTS: dict[str, Fault] = {
    "provider_auth": Fault(
        _("The model provider did not accept the API key. Ask an administrator to check the provider's key.")
    ),
    "provider_unreachable": Fault(
        _(
            "The model provider could not be reached. Try again shortly, or ask an administrator to check "
            "that its address is right and its server is running."
        ),
        retries=3,
        passes=True,
    ),
    "provider_timeout": Fault(
        _("The model took too long to answer. Try again, or ask for something shorter."), 3, billable=True
    ),
    "provider_unavailable": Fault(
        _("The model provider has a fault or is overloaded. Try again shortly."), 3, passes=True
    ),
    "rate_limited": Fault(
        _("The model provider is getting too many requests. Try again in a minute."), 3, passes=True
    ),
    "quota_exceeded": Fault(
        _("The credit or quota at the model provider is used up. Ask an administrator to check the account.")
    ),
    "request_too_large": Fault(
        _(
            "The request is larger than the model provider accepts at once. Send less, start a new "
            "conversation, or ask an administrator to raise the account's limit."
        )
    ),
    "context_overflow": Fault(
        _("This is more text than the model can read at once. Send less, or start a new conversation.")
    ),
    "model_not_found": Fault(
        _("The provider does not offer this model. Ask an administrator to check the preset's model name.")
    ),
    "bad_base_url": Fault(
        _(
            "The provider's address does not lead to a model server of this kind. Ask an administrator to "
            "check its kind and its base URL, which usually ends in /v1."
        )
    ),
    "bad_request": Fault(
        _("The model provider rejected the request. An administrator can find the reason in the run's log.")
    ),
    "bad_tools": Fault(
        _("The agent has too many tools, or one with an invalid name. Ask an administrator to check them.")
    ),
    "tools_unsupported": Fault(
        _("This model or its server cannot use tools. Ask an administrator to choose one that can.")
    ),
    "images_unsupported": Fault(
        _("This model cannot read images. Send text instead, or ask an administrator for a model that sees.")
    ),
    "image_refused": Fault(
        _("The model provider did not accept an image. Save it as a smaller PNG or JPEG, and send it again.")
    ),
    "reasoning_refused": Fault(
        _("The model provider did not accept the model's reasoning. The run's log has the reason.")
    ),
    "stream_cut": Fault(_("The model's reply broke off. Try again."), 3, billable=True),
    "bad_reply": Fault(
        _("The model provider sent a reply that cannot be read. Try again."), 2, billable=True
    ),
    "reply_too_large": Fault(
        _("The model's reply did not end. Ask an administrator to set an output limit on the preset."),
        billable=True,
    ),
    "empty_reply": Fault(
        _("The model gave no answer. Try again, or rephrase the message."), 2, billable=True
    ),
    "bad_tool_call": Fault(
        _("The model failed to form a tool call. Try again, or rephrase the message."), 2, billable=True
    ),
    "output_truncated": Fault(
        _(
            "The model reached its output limit before it had finished. Ask for less at once, or ask an "
            "administrator to raise the preset's limit."
        ),
        billable=True,
    ),
    "refused": Fault(_("The model or its content filter declined this request. Try rephrasing it.")),
}


class ProviderError(Exception):
    """`message` is for anyone. `detail` is for staff: it may hold the address and the server's own words."""

    def __init__(
        self,
        code: str,
        detail: str = "",
        *,
        retry_after: float | None = None,
        usage: Usage | None = None,
        billable: bool = False,
    ) -> None:
        super().__init__(code, detail)
        fault = FAULTS[code]
        self.code = code
        self.detail = detail
        self.message = str(fault.message)
        self.retries = fault.retries
        self.passes = fault.passes
        self.scripted = False  # by a test, which counts on the number of attempts
        self.retry_after = retry_after
        self.usage = usage or Usage()
        self.billable = billable or fault.billable

    def __str__(self) -> str:
        return f"{self.code}: {self.detail or self.message}"


def no_usable_key(detail: str) -> ProviderError:
    """The fault lies with this site, so the message must not send anyone to the provider."""
    error = ProviderError("provider_auth", detail)
    error.message = str(
        _("This site has no usable key for its model provider, which was not asked. Tell an administrator.")
    )
    return error
