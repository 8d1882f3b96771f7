"""A host's models, with the shapes through which data could leak."""

import uuid

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models


class Topic(models.Model):
    name = models.CharField(max_length=50)
    margin = models.IntegerField(default=0)
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="parts")

    def __str__(self) -> str:
        return f"{self.name} (margin {self.margin})"


class Currency(models.Model):
    code = models.CharField(max_length=3, primary_key=True)

    def __str__(self) -> str:
        return self.code


class Account(models.Model):
    holder = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="host_accounts")
    members: models.ManyToManyField = models.ManyToManyField(
        settings.AUTH_USER_MODEL, related_name="host_shared_accounts", blank=True
    )
    name = models.CharField(max_length=50)
    iban = models.CharField(max_length=34, unique=True, null=True, blank=True)
    balance = models.DecimalField(max_digits=10, decimal_places=2, default=0)
    currency = models.ForeignKey(Currency, models.PROTECT, null=True, blank=True)
    tier = models.IntegerField(choices=[(1, "Basic"), (2, "Gold")], db_default=1)
    api_token = models.CharField(max_length=50, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["holder", "name"], name="host_account_name")]

    def __str__(self) -> str:
        return f"{self.name} ({self.iban})"


class Entry(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    account = models.ForeignKey(Account, models.CASCADE)
    payee = models.ForeignKey(Account, models.SET_NULL, null=True, blank=True, related_name="receipts")
    topic = models.ForeignKey(Topic, models.PROTECT, null=True, blank=True)
    title = models.CharField(max_length=50)
    notes = models.TextField(blank=True)
    kind = models.CharField(max_length=3, choices=[("in", "Income"), ("out", "Expense")], default="out")
    amount = models.DecimalField(max_digits=10, decimal_places=2, default=0)
    booked_at = models.DateTimeField(null=True, blank=True)
    locked = models.BooleanField(default=False)
    risk = models.IntegerField(default=0)

    class Meta:
        ordering = ["-risk"]
        verbose_name_plural = "entries"

    def __str__(self) -> str:
        return self.title

    def clean(self) -> None:
        if self.amount > 1000 and self.risk > 5:
            raise ValidationError({"risk": f"A risk of {self.risk} is too high."})
        if self.title == "void" and self.amount:
            raise ValidationError("A void entry has no amount.")
