"""The step `check`: every obstacle on a machine, and the choice of profiler. It changes nothing."""
