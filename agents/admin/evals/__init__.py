"""Test cases and test runs."""
