"""Tests for agents: cases run as ordinary dry runs, and are then checked and scored."""
