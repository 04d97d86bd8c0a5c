"""heaptrack."""
