"""A case as plain data: every key of the experiment file, after its placeholders are filled in."""

from pydantic import BaseModel, ConfigDict

Word = str
"""Text that may name the machine's variables, in the form that `pipeline.shell` describes."""

Script = str


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, alias_generator=lambda name: name.replace("_", "-"), serialize_by_alias=True
    )

    machine: str = "local"
    profiler: str = "auto"
    analysis: str = "hotspots"
    knobs: dict[str, str] = {}
    profiler_args: tuple[Word, ...] = ()
    command: tuple[Word, ...]
    stdin: Word | None = None
    workdir: Word | None = None
    environment: dict[str, Word] = {}
    init: Script = ""
    files: tuple[str, ...] = ()
    build: Script = ""
    before: Script = ""
    after: Script = ""
    inputs: tuple[Word, ...] = ()
    metrics: dict[str, str] = {}
    symbols: tuple[Word, ...] = ()
    delay: float = 0
    duration: float | None = None
    timeout: float | None = None
    repeat: int = 1
    warmup: int = 0
    exit_codes: tuple[int, ...] = (0,)
    data_limit: int = 2_000_000_000
    scratch: Word | None = None


class Case(BaseModel):
    """One combination of the axes."""

    params: dict[str, str]
    settings: Settings
