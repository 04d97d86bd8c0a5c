"""The types of the file's values."""

from enum import Enum, auto
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from pipeline.experiment import values


class Form(Enum):
    """Marks a type whose text the loader converts."""

    WORD = auto()
    ARGUMENTS = auto()
    SCRIPT = auto()
    CONTROLLER_PATH = auto()


Word = Annotated[str, Form.WORD]
"""Text that may name the machine's variables, in the form that `pipeline.shell` describes."""

Arguments = Annotated[tuple[Word, ...], Form.ARGUMENTS]
"""A list of words, or a string that is split into them."""

Script = Annotated[str, Form.SCRIPT]
MachinePath = Annotated[Word, Field(min_length=1)]
OutputPath = Annotated[MachinePath, AfterValidator(values.one_line)]
ControllerPath = Annotated[str, Form.CONTROLLER_PATH]
Name = Annotated[str, StringConstraints(to_lower=True, min_length=1)]
Seconds = Annotated[float, Field(ge=0), BeforeValidator(values.seconds, json_schema_input_type=float | str)]
PositiveSeconds = Annotated[float, Field(gt=0), BeforeValidator(values.seconds, json_schema_input_type=float | str)]
Bytes = Annotated[int, Field(gt=0), BeforeValidator(values.size_in_bytes, json_schema_input_type=float | str)]
