"""Mails staff about approvals, unknown outcomes and hand-overs, and customers about news they missed."""
