"""A run's record, and the lease under which it is written."""
