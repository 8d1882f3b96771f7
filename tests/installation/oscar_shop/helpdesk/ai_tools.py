from oscar.core.loading import get_model
from oscar.templatetags.currency_filters import currency

from tools import ToolContext, ToolError, tool


def own_order(args, context):
    orders = get_model("order", "Order").objects.filter(user=context.user, status="Payée")
    order = orders.filter(number=args["number"]).first()
    if order is None:
        raise ToolError("There is no such order, or it has been refunded.")
    return order


def amount(args, context):
    order = own_order(args, context)
    return [
        {"field": "Remboursement", "before": None, "after": currency(order.total_incl_tax, order.currency)}
    ]


@tool(effect="write", approval="staff", check=own_order, preview=amount, label="Rembourser une commande")
def refund_order(context: ToolContext, number: str) -> str:
    """Refund one of the customer's orders in full."""
    order = own_order({"number": number}, context)
    order.sources.get().refund(order.total_incl_tax)
    order.set_status("Remboursée")
    return "Refunded."
