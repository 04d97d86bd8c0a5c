"""The profiler-neutral profile, and the findings that judge it."""
