"""An ordinary shop. Nothing here knows about agents."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class Product(models.Model):
    name = models.CharField(max_length=100)
    colour = models.CharField(max_length=30)
    description = models.TextField(blank=True)
    price = models.DecimalField(max_digits=8, decimal_places=2, help_text="In euros")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "colour"], name="shop_product_once")]

    def __str__(self) -> str:
        return f"{self.name}, {self.colour}"


class Variant(models.Model):
    product = models.ForeignKey(Product, models.CASCADE, related_name="variants")
    size = models.CharField(max_length=2, choices=[(size, size) for size in ("S", "M", "L", "XL")])
    in_stock = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["product", "size"], name="shop_size_once")]

    def __str__(self) -> str:
        return f"{self.product}, {self.size}"


class Order(models.Model):
    class Status(models.TextChoices):
        PAID = "paid"
        SHIPPED = "shipped"
        DELIVERED = "delivered"
        REFUNDED = "refunded"

    number = models.CharField(max_length=20, unique=True)
    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="shop_orders")
    status = models.CharField(max_length=10, choices=Status, default=Status.PAID)
    placed_at = models.DateTimeField(default=timezone.now)
    total = models.DecimalField(max_digits=10, decimal_places=2, help_text="In euros")
    tracking_number = models.CharField(max_length=40, blank=True)

    class Meta:
        permissions = [("refund_order", "Can refund order")]

    def __str__(self) -> str:
        return self.number


class OrderLine(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    variant = models.ForeignKey(Variant, models.PROTECT)
    quantity = models.PositiveIntegerField()
    amount = models.DecimalField(max_digits=10, decimal_places=2, help_text="For the whole line, in euros")

    def __str__(self) -> str:
        return f"{self.quantity} × {self.variant}"


class Refund(models.Model):
    order = models.OneToOneField(Order, models.PROTECT)  # so that no order is refunded twice
    amount = models.DecimalField(max_digits=10, decimal_places=2)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Refund of {self.order}"


class Appointment(models.Model):
    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="shop_appointments")
    starts_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["starts_at"], name="shop_no_double_booking")]

    def __str__(self) -> str:
        return f"Fitting on {timezone.localtime(self.starts_at):%Y-%m-%d %H:%M}"


class Ticket(models.Model):
    class Team(models.TextChoices):
        BILLING = "billing"
        DELIVERY = "delivery"
        RETURNS = "returns"
        OTHER = "other"

    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="shop_tickets")
    order = models.ForeignKey(Order, models.SET_NULL, null=True, blank=True)
    subject = models.CharField(max_length=200)
    message = models.TextField()
    team = models.CharField(max_length=10, choices=Team, blank=True, db_default="", default="")
    urgent = models.BooleanField(default=False, db_default=False)
    resolved = models.BooleanField(default=False)
    staff_notes = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.subject
