"""The text of a file that another tool, or a person, has saved."""


def decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    return str(from_bytes(data, cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=float("inf")).best() or "")
