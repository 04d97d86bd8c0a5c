"""From an experiment to its runs."""
