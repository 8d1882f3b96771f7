"""The models' texts that customers read. They stand apart, since only these are shipped translated."""

from django.utils.translation import gettext_lazy as _

MODEL_BUSY = _("The model is busy. Waiting for a turn…")
MODEL_UNAVAILABLE = _("The model is unavailable for now. Waiting for it to come back…")
UNTIL = _("Waiting until %s.")
PENDING, EXPIRED, CANCELLED = _("Pending"), _("Expired"), _("Cancelled")
TOOL_EDITED = _("The tool has been edited since this was first asked.")
