"""OAuth 2 for HTTP tools and MCP servers: as the site, or as each user."""
