"""Starting, following, deciding about and cancelling runs."""
