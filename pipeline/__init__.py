"""perfplan: profiling as configuration."""
