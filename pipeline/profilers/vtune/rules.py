"""What the catalogue says of a case."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from pipeline.experiment.case import Objection, Settings
from pipeline.profilers.profiler import SWITCH, Knob
from pipeline.profilers.vtune.catalogue import CATALOGUE, CUSTOM, FOREIGN_ANALYSES, FOREIGN_KNOBS, WHOLE_RUN, Setting

# A knob's last variant is its widest.
ANALYSES: dict[str, dict[str, Knob]] = {
    name: {setting.name: setting.knob for setting in analysis.settings} for name, analysis in CATALOGUE.items()
}

_DECIDES = "The installed VTune decides before the first run."
_ANALYSIS = ("analysis",)

_Remarks = Iterator[Objection | str]
"""A remark is an objection, or the text of a note."""


class _Request(NamedTuple):
    """The parts of a case that the catalogue judges."""

    analysis: str
    knobs: tuple[tuple[str, str], ...]
    on_card: bool
    whole_system: bool
    year: int | None

    @classmethod
    def of(cls, settings: Settings, year: int | None = None) -> "_Request":
        knobs = tuple(settings.knobs.items())
        return cls(settings.analysis, knobs, settings.card is not None, settings.attach == "system", year)

    def value(self, knob: str, default: str = "") -> str:
        return dict(self.knobs).get(knob, default).lower()

    @property
    def collector(self) -> str:
        analysis = CATALOGUE.get(self.analysis)
        # Nearly all of VTune's specialised types sample hardware events.
        return "hardware" if analysis is None or self.value(analysis.mode_knob) == "hw" else analysis.collector


def objections(settings: Settings, year: int | None = None) -> list[Objection]:
    """Why VTune would refuse the case. `year` is the installed version, once it is known."""
    return [remark for remark in _remarks(_Request.of(settings, year)) if isinstance(remark, Objection)]


def notes(settings: Settings, year: int | None = None) -> list[str]:
    """What passes, but may not do what its author means."""
    return [remark for remark in _remarks(_Request.of(settings, year)) if isinstance(remark, str)]


def uses_driver(settings: Settings) -> bool:
    return settings.card is not None or _Request.of(settings).collector == "hardware"


def wants_stacks(settings: Settings) -> bool:
    request = _Request.of(settings)
    if request.collector == "user-mode":
        return request.value("cpu-samples-mode", "stack") == "stack"
    if request.value("collection-detail").startswith("stack"):
        return True
    unasked = settings.analysis in CATALOGUE and CATALOGUE[settings.analysis].stacks
    return request.value("enable-stack-collection", "true" if unasked else "false") == "true"


def must_sample(settings: Settings) -> bool:
    """Whether a result without functions has failed. The other analyses may give figures of the whole run alone."""
    analysis = CATALOGUE.get(settings.analysis)
    if analysis is None or analysis.collector == "other" or settings.analysis in WHOLE_RUN:
        return False
    return _Request.of(settings).value("pmu-collection-mode") != "summary"


def is_custom(analysis: str) -> bool:
    return analysis in CUSTOM


def knob_value(analysis: str, name: str, text: str) -> str:
    """The value as VTune wants it. Free text, such as an event's name, keeps its case."""
    words = {*SWITCH, *(word for one in _variants(analysis, name) for word in (*one.knob.choices, *one.usual))}
    return text.lower() if text.lower() in words else text


def _variants(analysis: str, name: str) -> list[Setting]:
    known = CATALOGUE[analysis].settings if analysis in CATALOGUE else ()
    return [setting for setting in known if setting.name == name]


@lru_cache(maxsize=4096)
def _remarks(request: _Request) -> tuple[Objection | str, ...]:
    if request.analysis not in CATALOGUE:
        return (_unlisted_analysis(request.analysis),)
    remarks = [*_on_version(request), *_on_target(request)]
    # The knobs of an analysis that must be replaced would only add noise.
    if not any(isinstance(remark, Objection) and remark.key == _ANALYSIS for remark in remarks):
        remarks += [remark for name, text in request.knobs for remark in _on_knob(request, name, text)]
    return tuple(remarks)


def _near_miss(name: str, known: Iterable[str]) -> str | None:
    """A match must be close, since VTune's real names share long parts."""
    spelt = name.lower().replace("_", "-")
    return next(iter(get_close_matches(spelt, list(known), n=1, cutoff=0.85 if len(name) > 12 else 0.8)), None)


@lru_cache(maxsize=256)
def _unlisted_analysis(name: str) -> Objection | str:
    if owner := FOREIGN_ANALYSES.get(name):
        return Objection(_ANALYSIS, f"{name} is an analysis of {owner}, not of VTune", f"Write profiler: {owner}.")
    meant = _near_miss(name, [*CATALOGUE, *FOREIGN_ANALYSES])
    # VTune names an analysis for one kind of processor by a prefix, as in snb-general-exploration.
    prefix, _, rest = name.partition("-")
    if meant and not (len(prefix) <= 4 and rest in (meant, meant.partition("-")[2])):
        return Objection(_ANALYSIS, f'"{name}" is not an analysis', f"Did you mean {meant}?")
    return f'The analysis "{name}" is not in the catalogue{f", which has {meant}" if meant else ""}. {_DECIDES}'


@lru_cache(maxsize=256)
def _unlisted_knob(analysis: str, name: str) -> str:
    """VTune has knobs that differ from listed ones by a word, so a near miss is only a hint."""
    hint = ""
    if owner := FOREIGN_KNOBS.get(name):
        hint = f" For the knob of {owner}, write profiler: {owner}."
    elif meant := _near_miss(name, ANALYSES[analysis]):
        hint = f" Did you mean {meant}?"
    return f'The knob "{name}" of {analysis} is not in the catalogue.{hint} {_DECIDES}'


def _on_version(request: _Request) -> _Remarks:
    name, year, analysis = request.analysis, request.year, CATALOGUE[request.analysis]
    if year is None:
        # A card stays with the versions that know it.
        if analysis.successor and not (request.on_card and analysis.years.holds(2015)):
            yield f"{name} is in VTune {analysis.years}. Its successor is {analysis.successor}."
    elif not analysis.years.holds(year):
        other = analysis.successor if year > analysis.years.until else analysis.predecessor
        fix = f"Write analysis: {other}." if other else f"It needs VTune {analysis.years}."
        if analysis.possible.holds(year):
            yield f"VTune {year} probably has no analysis {name}. {fix}"
        else:
            yield Objection(_ANALYSIS, f"VTune {year} has no analysis {name}", fix)


def _on_target(request: _Request) -> _Remarks:
    name, analysis = request.analysis, CATALOGUE[request.analysis]
    if request.on_card and analysis.card == "no":
        other = CATALOGUE.get(analysis.predecessor)
        fix = f"Write analysis: {analysis.predecessor if other and other.card == 'yes' else 'advanced-hotspots'}."
        yield Objection(_ANALYSIS, f"a Xeon Phi card can't run {name}", fix)
        return
    if request.on_card and analysis.card == "unlikely":
        yield f"A Xeon Phi card probably can't run {name}; it can run advanced-hotspots. {_DECIDES}"
    if request.on_card and analysis.card == "unconfirmed":
        yield f"It is unconfirmed that a Xeon Phi card can run {name}. {_DECIDES}"
    if request.whole_system and request.collector == "user-mode":
        fix = "Attach to one process, or choose an analysis that samples hardware events."
        if analysis.mode_knob:
            fix = f"Add knobs: {{{analysis.mode_knob}: hw}}, or attach to one process."
        if name == "hotspots" and request.year is not None and request.year < 2019:
            fix = "Write analysis: advanced-hotspots, or attach to one process."
        if analysis.collector_confirmed:
            yield Objection(("attach",), f"{name} samples in user mode, which can't cover the whole system", fix)
        else:
            yield f"{name} probably can't cover the whole system. {fix}"


def _on_knob(request: _Request, name: str, text: str) -> _Remarks:
    key, variants = ("knobs", name), _variants(request.analysis, name)
    if not variants:
        yield _unlisted_knob(request.analysis, name)
        return
    setting = next((one for one in reversed(variants) if one.years.holds(request.year)), None)
    if setting is None:
        message = f"{request.analysis} has this knob in VTune {variants[0].years}, not in {request.year}"
        yield Objection(key, message, variants[0].instead or "Remove it.", at_key=True)
    elif expected := setting.knob.expected(text):
        yield Objection(key, f'"{text}" is not {expected}', setting.knob.meaning)
    elif request.on_card and setting.card_choices and text.lower() not in setting.card_choices:
        yield Objection(key, f'a Xeon Phi card can\'t take "{text}"', f"Write {' or '.join(setting.card_choices)}.")
    elif setting.card == "only" and not request.on_card:
        fix = "Remove it, or write target: mic-native:0."
        yield Objection(key, "only a Xeon Phi card has this knob", fix, at_key=True)
    else:
        yield from _doubts(request, setting, text)


def _doubts(request: _Request, setting: Setting, text: str) -> Iterator[str]:
    if setting.usual and text.lower() not in setting.usual:
        yield f'{setting.name} is usually one of {", ".join(setting.usual)}, not "{text}". {_DECIDES}'
    elif not setting.confirmed:
        yield f"The knob {setting.name} of {request.analysis} is unconfirmed. {_DECIDES}"
    if setting.card == "hidden" and request.on_card:
        yield f"Some versions don't offer {setting.name} for a Xeon Phi card. {_DECIDES}"
    if setting.hardware_only and request.collector == "user-mode" and (request.year or 2019) >= 2019:
        mode = CATALOGUE[request.analysis].mode_knob
        yield f"In VTune 2019 and later, {setting.name} has no effect in sw mode. Add knobs: {{{mode}: hw}}."
