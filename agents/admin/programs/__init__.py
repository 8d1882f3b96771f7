"""What other programs use: API keys, published tools and webhooks."""
