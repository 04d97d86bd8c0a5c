"""A result in other tools' formats."""
