"""Vendors' error codes that have one meaning, whatever the status and the words beside them."""

import re

_OURS = {
    "refused": "invalid_prompt content_filter",
    "image_refused": "invalid_image invalid_image_format invalid_base64_image invalid_image_url "
    "invalid_image_mode image_too_large image_too_small image_parse_error image_file_too_large "
    "unsupported_image_media_type empty_image_file failed_to_download_image image_file_not_found",
    "reasoning_refused": "invalid_encrypted_content thinking_signature_invalid",
    "context_overflow": "context_length_exceeded",
    "output_truncated": "max_output_tokens",
    "quota_exceeded": "insufficient_quota session_budget_exceeded usage_limit_exceeded billing_not_active "
    "project_spend_limit_exceeded organization_spend_limit_exceeded organization_usage_limit_exceeded "
    "credit_balance_exhausted",
    "provider_unavailable": "server_error server_overloaded flex_unavailable connection_failed "
    "vector_store_timeout request_timeout",
    "provider_auth": "authentication_error",
    "model_not_found": "model_not_found",
    "bad_request": "data_residency_mismatch executor_version_incompatible active_turn_not_steerable "
    "sandbox_error resource_not_found",
}
# Not here are those that gateways give to many faults, which only the words tell apart. For example,
# `rate_limit_exceeded` also stands for a daily quota, and `internal_error` for a prompt that is too long.
_BY_CODE = {theirs: ours for ours, listed in _OURS.items() for theirs in listed.split()}
_SAFETY_STOP = re.compile(r"\w+_policy(_violation)?")  # such as `bio_policy`; vendors keep adding them


def meaning_of(code: str) -> str | None:
    return "refused" if _SAFETY_STOP.fullmatch(code) else _BY_CODE.get(code)
