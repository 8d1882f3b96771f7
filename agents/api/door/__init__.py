"""Lets requests into an ASGI process a few at a time, in turn, and refuses those that it cannot take.

Django starts a thread for every request that arrives, and a thousand threads only slow each other down.
"""
