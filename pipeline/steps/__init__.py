"""A module a step, and the engine that orders, skips and records them."""
