"""Sample accounts, products and orders."""

import os
import secrets
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Permission
from django.db.models import Q
from django.utils import timezone

from examples.shop.models import Order, Product, Variant

ACCOUNTS = ["customer1", "customer2", "manager"]
PRODUCTS = [  # name, colour, price, description, stock in S, M, L and XL
    ("T-shirt", "black", "19.90", "Organic cotton, regular fit.", [12, 8, 3, 0]),
    ("T-shirt", "white", "19.90", "Organic cotton, regular fit.", [5, 14, 0, 6]),
    ("Hoodie", "grey", "54.00", "Warm fleece with a front pocket.", [4, 0, 9, 2]),
    ("Rain jacket", "yellow", "119.00", "Waterproof, with taped seams.", [1, 6, 4, 3]),
    ("Jumper", "navy", "79.00", "Merino wool, warm and light.", [7, 7, 2, 1]),
]
ORDERS = [  # number, customer, days ago, status, product's position above, size, quantity
    ("A-1001", "customer1", 24, "delivered", 2, "M", 1),
    ("A-1002", "customer1", 3, "shipped", 0, "L", 2),
    ("A-1003", "customer2", 40, "delivered", 3, "S", 1),
    ("A-1004", "customer2", 12, "delivered", 1, "M", 3),
    ("A-1005", "customer2", 1, "paid", 4, "M", 1),
]


def create_accounts() -> tuple[dict[str, Any], dict[str, str]]:
    """The accounts by name, and what to print as each new one's password. An existing one is not changed."""
    model: Any = get_user_model()
    users, passwords = {}, {}
    for name in ACCOUNTS:
        login = name if model.USERNAME_FIELD != "email" else f"{name}@example.com"
        defaults = {"email": f"{name}@example.com", "is_staff": name == "manager"}
        user, is_new = model._default_manager.get_or_create(
            **{model.USERNAME_FIELD: login}, defaults=defaults
        )
        users[name] = user
        if is_new:
            chosen, generated = os.environ.get("DJANGO_SUPERUSER_PASSWORD"), secrets.token_urlsafe(9)
            # A chosen one is the superuser's too, so it must stay out of the log.
            passwords[login] = "in DJANGO_SUPERUSER_PASSWORD" if chosen else generated
            user.set_password(chosen or generated)
            user.save()
        if is_new and name == "manager":
            approving = Q(
                content_type__app_label="steward",
                codename__in=["decide_approval", "handle_handover", "view_trigger", "change_trigger"],
            )
            user.user_permissions.set(
                Permission.objects.filter(approving | Q(content_type__app_label="shop"))
            )
    return users, passwords


def fill_shop(users: dict[str, Any]) -> None:
    if Product.objects.exists():
        return
    products = []
    for name, colour, price, description, stock in PRODUCTS:
        product = Product.objects.create(
            name=name, colour=colour, price=Decimal(price), description=description
        )
        products.append(product)
        for size, count in zip(("S", "M", "L", "XL"), stock, strict=True):
            product.variants.create(size=size, in_stock=count)
    for number, customer, days, status, position, size, quantity in ORDERS:
        total = products[position].price * quantity
        order = Order.objects.create(
            number=number,
            customer=users[customer],
            status=status,
            placed_at=timezone.now() - timedelta(days=days),
            total=total,
            tracking_number="" if status == "paid" else f"PKG-{number[2:]}-77",
        )
        variant = Variant.objects.get(product=products[position], size=size)
        order.lines.create(variant=variant, quantity=quantity, amount=total)
