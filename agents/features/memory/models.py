import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

MAX_CHARS = 300


class Memory(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="steward_memories")
    text = models.CharField(max_length=MAX_CHARS)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("memory")
        default_permissions = ()  # it is its user's alone

    def __str__(self) -> str:
        return self.text

    @property
    def handle(self) -> str:
        """What the model calls it. A small model cannot be trusted to copy a whole UUID."""
        return self.pk.hex[:8]
