"""A git repository's commits and files."""
