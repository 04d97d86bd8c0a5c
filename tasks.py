from pipeline.cli import ns

__all__ = ["ns"]
