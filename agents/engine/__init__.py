"""Runs an agent: the loop in `loop`, on the journal in `execution`, under the lease in `lease`."""
