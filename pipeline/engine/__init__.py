"""Which result a command works on, whether it is stale, and the order of the steps."""
