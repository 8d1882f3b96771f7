"""The site's configuration as a file: `sections` says what is in it, `importing` and `exporting` move it."""
