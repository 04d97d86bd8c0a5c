"""py-spy: Python stacks, sampled from outside the process."""
