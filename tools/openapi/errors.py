class Refused(Exception):
    """Nothing can be imported. The text gives the cause and the remedy."""


class Unusable(Exception):
    """One operation cannot become a tool. The text is the reason, and the others go on."""


class NeedsAudience(Refused):
    """The import would add tools, and nobody has said who may use them."""
