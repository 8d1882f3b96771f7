"""The tools that need code. Those that do not are rows in the admin: see demo/configuration.py."""

from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Any, Literal

from django.core.mail import send_mail
from django.db import IntegrityError, transaction
from django.db.models import Count, Q, Sum
from django.utils import timezone
from pydantic import Field

from agents import StewardError
from agents.features.channels import send_to
from examples.shop.models import Appointment, Order, OrderLine, Refund, Variant
from tools import ToolContext, ToolError, tool

FITTING_HOURS = range(10, 17)
FREE_SHIPPING_FROM = Decimal(100)
SHIPPING = {"domestic": Decimal("4.90"), "europe": Decimal("9.90"), "world": Decimal("19.90")}


def _customer(context: ToolContext) -> Any:
    """Who is asking comes from the context. The model is never trusted to say."""
    if context.user is None or context.visitor:
        raise ToolError("This needs a signed-in customer.")
    return context.user


def _own_order(context: ToolContext, number: str) -> Order:
    """Someone else's order gets the same answer as one that does not exist."""
    order = Order.objects.filter(customer=_customer(context), number__iexact=number.strip()).first()
    if order is None:
        raise ToolError("The customer has no order with this number.")
    return order


@tool(effect="read", visitors=True)
def check_stock(product: str, size: Literal["S", "M", "L", "XL"]) -> list[dict[str, Any]]:
    """Say how many of a product are in stock in one size.

    Args:
        product: Its name, with the colour if known, such as "black T-shirt".
    """
    variants = Variant.objects.filter(size=size).select_related("product").order_by("product")
    for word in product.replace(",", " ").split()[:10]:
        variants = variants.filter(Q(product__name__icontains=word) | Q(product__colour__icontains=word))
    found = [{"product": str(v.product), "size": v.size, "in_stock": v.in_stock} for v in variants[:20]]
    if not found:
        raise ToolError("No such product comes in this size. Use search_products to find its name.")
    return found


@tool(effect="read")
def track_order(context: ToolContext, order_number: str) -> dict[str, Any]:
    """Give the delivery status, tracking number and items of one of the customer's orders."""
    order = _own_order(context, order_number)
    items = [str(line) for line in order.lines.select_related("variant__product")]
    return {"status": order.status, "tracking_number": order.tracking_number or None, "items": items}


@tool(effect="read", visitors=True)
def shipping_cost(
    destination: Literal["domestic", "europe", "world"], order_value: Annotated[Decimal, Field(ge=0)]
) -> dict[str, Any]:
    """Give the price of shipping an order, in euros.

    Args:
        order_value: What the goods cost, in euros.
    """
    free = destination == "domestic" and order_value >= FREE_SHIPPING_FROM
    return {"cost": Decimal(0) if free else SHIPPING[destination], "currency": "EUR"}


def _slots(day: date) -> list[datetime]:
    if day.weekday() >= 5:
        return []
    slots = (timezone.make_aware(datetime.combine(day, time(hour))) for hour in FITTING_HOURS)
    return [slot for slot in slots if slot > timezone.now()]


@tool(effect="read", visitors=True)
def free_slots(day: date) -> list[str]:
    """List the times at which a fitting can still be booked on one day. The shop opens Monday to Friday."""
    slots = _slots(day)
    taken = set(Appointment.objects.filter(starts_at__in=slots).values_list("starts_at", flat=True))
    return [f"{slot:%H:%M}" for slot in slots if slot not in taken]


@tool(effect="write")
def book_appointment(context: ToolContext, day: date, at: str) -> dict[str, Any]:
    """Book a one-hour fitting for the customer.

    Args:
        at: One of the times from free_slots, as HH:MM.
    """
    slot = next((slot for slot in _slots(day) if f"{slot:%H:%M}" == at), None)
    if slot is None:
        raise ToolError("There is no fitting at this time. Use free_slots to find one.")
    try:
        # The constraint decides: looking first would let two people book at the same moment.
        with transaction.atomic():
            appointment = Appointment.objects.create(customer=_customer(context), starts_at=slot)
    except IntegrityError:
        raise ToolError("This time is taken. Use free_slots to find another.") from None
    return {"id": appointment.pk, "starts_at": slot}


@tool(effect="read", permission="shop.view_order")
def sales_report(first_day: date, last_day: date) -> dict[str, Any]:
    """Give revenue in euros and best sellers between two days, both included, without refunded orders."""
    if first_day > last_day:
        raise ToolError("first_day must not be after last_day.")
    orders = Order.objects.filter(placed_at__date__range=(first_day, last_day))
    orders = orders.exclude(status=Order.Status.REFUNDED)
    best_sellers = (
        OrderLine.objects.filter(order__in=orders)
        .values_list("variant__product__name")
        .annotate(sold=Sum("quantity"))
        .order_by("-sold", "variant__product__name")
    )
    totals = orders.aggregate(orders=Count("pk"), revenue=Sum("total", default=0))
    return totals | {"items_sold": dict(best_sellers[:5])}


@tool(effect="external")  # so the user confirms it, and a crash never sends it twice
def send_email(context: ToolContext, subject: str, body: str) -> str:
    """Email the user at their own address, for example a summary. It cannot write to anyone else."""
    address = _customer(context).email
    if not address:
        raise ToolError("The user's account has no email address.")
    send_mail(" ".join(subject.split()), body, None, [address])
    return f"Sent to {address}."


@tool(effect="write", approval="user", permission="shop.change_order")  # it only queues; a worker sends
def send_whatsapp(phone: str, message: str) -> dict[str, Any]:
    """Queue a WhatsApp text to a customer who has written to the shop there.

    Args:
        phone: With the country code, such as +15555550100.
    """
    try:
        send_to("whatsapp", "".join(filter(str.isdecimal, phone)), message)
    except StewardError as error:
        raise ToolError(error.message) from None
    return {"state": "queued", "note": "Not delivered yet, so do not say that. Staff are told if it fails."}


def _refundable(args: dict[str, Any], context: ToolContext) -> Order:
    """It spares the manager hopeless requests."""
    order = _own_order(context, args["order_number"])
    if order.status == Order.Status.REFUNDED:
        raise ToolError("This order has already been refunded.")
    return order


def _refund_card(args: dict[str, Any], context: ToolContext) -> list[dict[str, Any]]:
    order = _refundable(args, context)
    if context.approved is not None:  # this is the last look, in the refund's transaction
        order = Order.objects.select_for_update().get(pk=order.pk)
    return [
        {"field": "status", "before": order.status, "after": "refunded"},
        {"field": "refunded (EUR)", "before": 0, "after": order.total},
    ]


@tool(
    effect="write",  # it only books the refund; a tool that calls a payment provider is "external"
    approval="staff",
    approver_permission="shop.refund_order",
    check=_refundable,
    preview=_refund_card,
)
def refund_order(context: ToolContext, order_number: str) -> dict[str, Any]:
    """Refund one of the customer's orders in full, once a manager approves."""
    order = _own_order(context, order_number)
    refund, is_new = Refund.objects.get_or_create(order=order, defaults={"amount": order.total})
    if not is_new:
        raise ToolError("This order has already been refunded.")  # an error undoes a write
    order.status = Order.Status.REFUNDED
    order.save(update_fields=["status"])
    return {"order": order.number, "refunded": refund.amount, "currency": "EUR"}
