"""perfplan: profiling as configuration."""

__version__ = "0.1.0"
