"""What each profiler offers, runs and writes. Nothing here touches a machine."""
