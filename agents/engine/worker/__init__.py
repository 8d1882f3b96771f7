"""Getting runs and other work to a thread, and looking after them there."""
