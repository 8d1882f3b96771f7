"""Daily totals of runs and tool calls. Like `Spending`, they hold no text and outlive the log."""

from django.db import models


class RunTotal(models.Model):
    id = models.CharField(max_length=32, primary_key=True)  # a hash of `day`, `agent` and `band`
    day = models.DateField(db_index=True)
    agent = models.CharField(max_length=60)
    band = models.PositiveSmallIntegerField()  # runs of about the same duration, which gives percentiles
    runs = models.BigIntegerField(default=0)
    failed_runs = models.BigIntegerField(default=0)
    duration_ms = models.BigIntegerField(default=0)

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
