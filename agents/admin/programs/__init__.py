"""What other programs use: API keys and published tools."""
