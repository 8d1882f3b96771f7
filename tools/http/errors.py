class HttpError(Exception):
    """No usable reply came. The text is safe to show: it quotes neither the request nor the reply."""

    sent = False  # whether the server may have received the request


class AddressRefused(HttpError):
    """The address is malformed or not public. Trying again will not help."""
