"""The sentences that the page's scripts choose between. All others are in its templates."""

from typing import Any

from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from agents.conf import conf


def wording() -> dict[str, Any]:
    """A script puts a name or a time in the place of `%s`."""
    return {
        "agent": _("Agent"),
        "newChat": _("New chat"),
        "placeholder": _("Message %s"),
        "optionsFor": _("Options for %s"),
        "remove": _("Remove %s"),
        "copied": _("Copied"),
        "notCopied": _("The browser did not allow copying."),
        "thanks": _("Thank you for your feedback."),
        "source": _("Source %s"),
        "page": _("page %s"),
        "expires": _("Expires %s"),
        "noConversations": _("Your conversations will appear here."),
        "noMatches": _("No conversation matches."),
        "gone": _("This conversation does not exist, or has been deleted."),
        "offline": _("The server cannot be reached. Nothing is lost: check your connection and try again."),
        "signedOut": _("You are no longer logged in. Your draft is kept."),
        "userChanged": _("Someone else has logged in since this page was opened. Your draft is kept."),
        "tooLate": _("It has been decided, so it can no longer be withdrawn."),
        "changedMeanwhile": _("What is waiting for approval has just changed. Check, and choose again."),
        "failed": _("The server could not do this (error %s). Please try again."),
        "tooLarge": _("This is larger than the server accepts."),
        "noFiles": _("Log in to attach files."),
        "writeToStaff": _("Write to our team"),
        "memorySaved": _("Saved."),
        "events": {
            "handed_over": _("You are being passed to a person."),
            "claimed": _("%s has joined the conversation."),
            "released": _("%s has left. You are waiting for someone else."),
            "overdue": _("Nobody is available right now."),
            "closed": _("You are talking to the agent again."),
        },
        "held": {
            "waiting": _("Waiting for a person. You can go on writing."),
            "overdue": _("Nobody has come yet. Leave your email address, and we will write to you."),
            "willWrite": _("Nobody has come yet. We will write to %s."),
        },
        "uploading": _("Uploading…"),
        "stillUploading": _("A file is still uploading. Send again when it is ready."),
        "notAttached": _("“%s” was not attached."),
        "tooManyFiles": _("A message can have %d files at most.") % conf.MAX_ATTACHMENTS,
        "fileTooLarge": _("%(name)s is larger than %(limit)s.")
        % {"name": "%s", "limit": filesizeformat(conf.MAX_ATTACHMENT_BYTES)},
        "days": {
            "today": _("Today"),
            "yesterday": _("Yesterday"),
            "week": _("Previous 7 days"),
            "month": _("Previous 30 days"),
        },
        "progress": {
            "queued": _("Waiting to start…"),
            "next": _("Queued. It is answered in its turn."),
            "running": _("Working…"),
            "waiting": _("Waiting for approval. You can go on writing, or leave and come back."),
            "reconnecting": _("The connection was lost. Reconnecting…"),
        },
        "calls": {
            "running": _("Running"),
            "succeeded": _("Done"),
            "failed": _("Failed"),
            "declined": _("Not run"),
            "cancelled": _("Stopped"),
            "unknown": _("Outcome unknown"),
        },
        "approvals": {
            "yours": _("Needs your approval"),
            "pending": _("Waiting for staff to approve"),
            "approved": _("Approved"),
            "rejected": _("Rejected"),
            "expired": _("Not approved in time"),
            "cancelled": _("Withdrawn"),
            "outdated": _("Replaced, because the details changed"),
        },
    }
