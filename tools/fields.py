"""The path that released migrations name."""

from tools.plumbing.fields import JSONTextField

__all__ = ["JSONTextField"]
