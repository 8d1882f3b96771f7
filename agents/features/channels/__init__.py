"""Customers on WhatsApp, Telegram and other messengers. A `Vendor` knows one, and the rest is shared."""

from agents.features.channels.contract import Button, File, Incoming, NotSent, Report, Span, Vendor

__all__ = ["Button", "File", "Incoming", "NotSent", "Report", "Span", "Vendor", "send_to"]


def send_to(channel: str, address: str, text: str) -> None:
    """Queue plain text for someone who has written on this channel. Raises `StewardError` if it cannot go."""
    from agents.features.channels import outbox  # this package is imported before Django is ready

    outbox.send_to(channel, address, text)
