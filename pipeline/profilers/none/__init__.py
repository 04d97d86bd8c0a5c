"""No profiler: times only."""
