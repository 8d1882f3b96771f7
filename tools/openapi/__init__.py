"""Makes HTTP tools from an OpenAPI document: `reading`, then `operations`, then `importing`."""
