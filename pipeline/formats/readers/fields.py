"""The types of what other tools write into JSON."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="backslashreplace").decode())]
"""JSON can hold half a character, as for a file name that is not UTF-8. A result can't."""
LineNumber = Annotated[int, Field(gt=-(2**63), lt=2**63)]


class Part(BaseModel):
    """A part of a document. Its long lists are `Iterable`, so that they are checked without being copied."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)
