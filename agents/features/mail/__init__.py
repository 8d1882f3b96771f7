"""Mails the staff who may decide an approval or settle an unknown outcome."""
