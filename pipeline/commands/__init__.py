"""The commands that are no step."""
