"""What the shop holds before Steward comes."""

from decimal import Decimal

from django.contrib.auth.models import Permission, User
from django.contrib.flatpages.models import FlatPage
from oscar.core.loading import get_model
from oscar.test import factories


def person(name, password, **flags):
    return User.objects.create_user(name, f"{name}@example.com", password, first_name=name.title(), **flags)


def product(title, price=None, **fields):
    price = price and Decimal(price)
    return factories.create_product(
        title=title, product_class="Thé", price=price, num_in_stock=price and 50, **fields
    )


def order(number, user, *products):
    basket = factories.create_basket(empty=True)
    for each in products:
        basket.add_product(each, 2)
    placed = factories.create_order(number=number, basket=basket, user=user)
    card, _ = get_model("payment", "SourceType").objects.get_or_create(name="Carte")
    placed.sources.create(source_type=card, amount_debited=placed.total_incl_tax)


def page(url, title, content, **fields):
    FlatPage.objects.create(url=url, title=title, content=content, **fields).sites.add(1)


def fill(password):
    person("admin", password, is_staff=True, is_superuser=True)
    manager = person("manager", password, is_staff=True)
    manager.user_permissions.set(
        Permission.objects.filter(codename__in=["decide_approval", "handle_handover"])
    )

    green = product("Thé vert Sencha", "12.50", description="<p>Un thé du Japon.</p>")
    black = product("Thé noir Assam", "9.00")
    cup = product("Tasse en grès", "21.00")
    secret = product("Thé blanc Inédit", structure="parent", is_public=False)
    # Oscar hides a variant with its parent, though the variant's own flag stays on.
    product("Thé blanc Inédit, 100 g", "40.00", parent=secret)

    order("100001", person("alice", password), green, black)
    order("100002", person("bruno", password), cup)
    order("100003", None, cup)

    page("/retours/", "Retours", "<p>Vous pouvez retourner un article pendant <b>trente jours</b>.</p>")
    page("/livraison/", "Livraison", "<p>La livraison prend trois jours.</p>")
    page(
        "/club/",
        "Club",
        "<p>Les membres retournent un article pendant un an.</p>",
        registration_required=True,
    )
