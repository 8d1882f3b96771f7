"""Daily totals of runs and tool calls. Like `Spending`, they hold no text and outlive the log."""

from decimal import Decimal

from django.db import models

from agents.models.money import money_field


class RunTotal(models.Model):
    id = models.CharField(max_length=32, primary_key=True)  # a hash of `day`, `agent` and `band`
    day = models.DateField(db_index=True)
    agent = models.CharField(max_length=60)
    band = models.PositiveSmallIntegerField()  # runs of about the same duration, which gives percentiles
    runs = models.BigIntegerField(default=0)
    failed_runs = models.BigIntegerField(default=0)
    duration_ms = models.BigIntegerField(default=0)
    rated_up = models.BigIntegerField(default=0, db_default=0)  # these two only in the band 0
    rated_down = models.BigIntegerField(default=0, db_default=0)
    conversations = models.BigIntegerField(default=0, db_default=0)  # that these runs began
    # The cost of those runs that were part of a conversation, as far as it is known.
    conversation_cost = money_field(default=Decimal(0), db_default=Decimal(0))

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.day} {self.agent}"


class ToolTotal(models.Model):
    id = models.CharField(max_length=32, primary_key=True)  # a hash of `day` and `tool`
    day = models.DateField(db_index=True)
    tool = models.CharField(max_length=200)
    calls = models.BigIntegerField(default=0)
    errors = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.day} {self.tool}"
