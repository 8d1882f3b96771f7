"""What an administrator would enter in the admin: tools without code, and the agents."""

from pathlib import Path
from typing import Any

from django.db.models import Model

from agents.features.evals.models import EvalCase
from agents.models import Agent
from agents.transfer.importing import import_configuration
from examples.shop.demo.knowledge import add_knowledge
from tools.models.model_sources import ModelSource

SOURCES: dict[str, dict[str, Any]] = {
    "products": {  # search_products
        "model": "shop.Product",
        "description": "The catalogue, with prices. For stock in a size, use check_stock.",
        "label": "the catalogue",
        "scope": "public",
        "visitors": True,
        "operations": ["search"],
        "readable_fields": ["name", "colour", "description", "price"],
        "untrusted": False,  # only staff write the catalogue
    },
    "my_orders": {  # search_my_orders
        "model": "shop.Order",
        "label": "your orders",
        "description": "Use it to find an order's number or id.",
        "scope": "owner",
        "owner_path": "customer",
        "operations": ["search"],
        "readable_fields": ["number", "status", "placed_at", "total"],
        "untrusted": False,
    },
    "ticket": {  # create_ticket
        "model": "shop.Ticket",
        "description": "A ticket hands a problem to the shop's staff.",
        "scope": "owner",
        "owner_path": "customer",
        "operations": ["create"],
        "writable_fields": ["subject", "message", "order"],
        "related_rows": ["shop.Order:customer"],
        "approval": "none",
    },
    "orders": {  # search_orders, aggregate_orders
        "model": "shop.Order",
        "description": "The orders of all customers.",
        "scope": "admin",
        "operations": ["search", "aggregate"],
        "readable_fields": ["number", "status", "placed_at", "total"],
        "untrusted": False,
    },
    "tickets": {  # search_tickets, update_tickets
        "model": "shop.Ticket",
        "description": "Problems that customers have reported.",
        "scope": "admin",
        "operations": ["search", "update"],
        "readable_fields": ["subject", "message", "order__number"],
        "writable_fields": ["resolved", "staff_notes"],
    },
}

AGENTS: dict[str, dict[str, Any]] = {
    "shop_assistant": {
        "label": "Shop assistant",
        "emoji": "🛍️",
        "description": "Helps customers with products, orders, fittings and refunds.",
        "audience": "visitors",
        "memory": True,
        "knows_user": True,
        "hand_over_on_failure": True,
        "bubble_greeting": "Hello! Ask me about sizes, delivery or an order.",
        "bubble_colour": "#7a3e1d",
        "starters": [
            "Is the black T-shirt in size L still in stock?",
            "Where is my latest order?",
            "Can I send back a hoodie?",
        ],
        "knowledge": ["policies"],
        "system_prompt": (
            "You help the customers of a small clothes shop. Take stock, prices and orders from your tools, "
            "and never guess them. If you cannot solve a problem, offer a ticket or a person. Be brief."
        ),
        "allowed_tools": [
            "check_stock",
            "search_products",
            "search_my_orders",
            "track_order",
            "shipping_cost",
            "free_slots",
            "book_appointment",
            "create_ticket",
            "send_email",
            "refund_order",
            "hand_over",
        ],
    },
    "shop_analyst": {
        "label": "Shop analyst",
        "emoji": "📊",
        "description": "Answers the staff's questions about sales, orders and tickets.",
        "audience": "staff",
        "knows_user": True,  # and so today's date
        "starters": ["What did we sell in the last 30 days?", "Which tickets are still open?"],
        "system_prompt": (
            "You answer the staff of a small clothes shop. Take every figure from your tools, "
            "and say which period it covers. Amounts are in euros."
        ),
        "allowed_tools": [
            "sales_report",
            "search_orders",
            "aggregate_orders",
            "search_products",
            "check_stock",
            "search_tickets",
            "update_tickets",
            "send_email",
            "send_whatsapp",
        ],
    },
}


def configure(manager: Any) -> None:
    for name, fields in SOURCES.items():
        _add(ModelSource, name, fields)
    add_knowledge()
    for name, fields in AGENTS.items():
        _add(Agent, name, fields)
    if not Agent.objects.filter(name="return_order").exists():
        text = Path(__file__).with_name("automation.yaml").read_text("utf-8")
        import_configuration(text.replace("run_as: manager", f"run_as: {manager.get_username()}").encode())
    if not EvalCase.objects.filter(agent__in=AGENTS).exists():
        import_configuration((Path(__file__).parents[1] / "tests.yaml").read_bytes())


def _add(model: type[Model], name: str, fields: dict[str, Any]) -> None:
    """A row that exists keeps whatever was changed in the admin."""
    if model._default_manager.filter(name=name).exists():
        return
    row = model(name=name, **fields)
    row.full_clean()
    row.save()
