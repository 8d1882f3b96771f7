from agents.api.base import Reply


class Citation(Reply):
    number: int
    """As it stands in the text, in brackets."""
    document: str
    """The document's key in its knowledge base."""
    title: str
    headings: str
    page: int | None
    url: str
    """Empty if the document has no address."""
    text: str
    """The passage, as the agent read it."""
