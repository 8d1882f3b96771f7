"""Each module is a subcommand of `steward`, with `HELP`, `add_arguments` and `handle`."""
