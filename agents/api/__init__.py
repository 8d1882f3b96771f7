"""The REST API, and what other HTTP entry points share with it: authentication and event streams."""
