"""Starting an agent when a row is saved, on a schedule, or when another system posts."""
