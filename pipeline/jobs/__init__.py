"""The measuring job and its folder on the machine."""
