"""What the dashboard shows. The tags in `steward_dashboard` put it on the page."""
