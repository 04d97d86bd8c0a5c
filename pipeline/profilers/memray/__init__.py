"""Memray."""
