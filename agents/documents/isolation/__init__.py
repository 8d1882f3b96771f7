"""Reads files in other processes, so that no file can take the memory or the time of the one that serves.

A parser's memory and time cannot be bounded on a thread, whereas a process can be killed.
"""

from agents.documents.isolation.places import Busy, Places
from agents.documents.isolation.readers import read_apart

__all__ = ["Busy", "Places", "read_apart"]
