"""Functions of data alone: judging a run, comparing, and statistics."""
