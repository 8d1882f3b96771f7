"""Runs, their calls, and the inbox of approvals."""
