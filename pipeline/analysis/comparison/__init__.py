"""What changed between two results, or two cases of one, and whether it is real."""
