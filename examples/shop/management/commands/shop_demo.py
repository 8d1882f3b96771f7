from typing import Any

from django.core.management.base import BaseCommand
from django.db import transaction

from agents.services.site.setup import demo_is_active
from examples.shop.demo import configuration, data

QUESTIONS = """
As customer1, ask the shop assistant:
  Is the black T-shirt in size L still in stock?
  Where is my order A-1002?
  Please refund order A-1001.        (waits until manager approves)
  Where is order A-1003?             (it is customer2's, so it is not found)
As manager, ask the shop analyst:
  What did we sell in the last 30 days?
"""
TOOL_CALLS = """The demo provider is no AI model and cannot read those questions. Send it tool calls instead.
As customer1:
  check_stock {"product": "black T-shirt", "size": "L"}
  track_order {"order_number": "A-1002"}
  refund_order {"order_number": "A-1001"}
  track_order {"order_number": "A-1003"}
As manager:
  sales_report {"first_day": "2000-01-01", "last_day": "2099-12-31"}
"""


class Command(BaseCommand):
    help = "Add the example shop's accounts, data, tools and agents. What exists already is left as it is."

    def handle(self, *args: Any, **options: Any) -> None:
        with transaction.atomic():
            users, passwords = data.create_accounts()
            data.fill_shop(users)
            configuration.configure(users["manager"])
        self.stdout.write("The example shop is ready. Its storefront is at /shop/.")
        for login, password in passwords.items():
            self.stdout.write(f"  Log in as {login} with the password {password}")
        self.stdout.write(QUESTIONS)
        if demo_is_active():
            self.stdout.write(TOOL_CALLS)
