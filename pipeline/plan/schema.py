"""JSON Schemas from the models. The experiment's also admits the forms that the loader converts."""

import json
from typing import Any

from pipeline.experiment.case import Settings
from pipeline.profilers.profiler import Knob
from pipeline.profilers.registry import PROFILERS
from pipeline.store.summary import Summary

Schema = dict[str, Any]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_PLACEHOLDER = {"type": "string", "pattern": r"\$\{\{.*\}\}"}
_TEXT = {"type": ["string", "number", "boolean"]}
_WORDS = {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]}
_VALUES = {"anyOf": [_TEXT, {"type": "null"}, {"type": "array"}]}
_OF_THE_EXPERIMENT: Schema = {
    "description": {"description": "The question that the experiment answers.", "type": "string"},
    "extends": {"description": "A file to start from, relative to this one.", "type": "string"},
    "matrix": {
        "description": "Axes, multiplied. Each is a list of values, or a mapping of named rows with fields.",
        "type": ["object", "null"],
        "additionalProperties": {
            "anyOf": [_VALUES, {"type": "object", "additionalProperties": {"type": ["object", "null"]}}]
        },
    },
    "exclude": {
        "description": "Combinations of axis values to leave out.",
        "type": ["array", "object", "null"],
        "items": {"type": "object"},
    },
}
_SCRIPTS = "init", "build", "before", "after"


def as_text(schema: Schema) -> str:
    return json.dumps(schema, indent=1) + "\n"


def summary_schema() -> Schema:
    return {"$schema": _DIALECT, **Summary.model_json_schema(mode="serialization")}


def experiment_schema() -> Schema:
    """No key is required, since a file may be a fragment or extend one."""
    model = Settings.model_json_schema()
    schema = _section(model, model["$defs"])
    keys = schema["properties"]
    keys |= {name: _described(keys[name], _WORDS) for name in _SCRIPTS}
    keys |= {name: _described(keys[name], _WORDS, keys[name]["anyOf"][0]) for name in ("knobs", "environment")}
    load = keys["load"]["anyOf"][0]["properties"]
    load |= {name: _described(load[name], _WORDS) for name in load}
    keys["repeat"]["anyOf"].insert(0, _any_case(["auto"]))
    keys["profiler"] = _described(keys["profiler"], {"enum": ["auto", *PROFILERS]}, _any_case(["auto", *PROFILERS]))
    keys["target"] = _described(keys["target"], _any_case(["host", "mic-(native|host-launch):(mic)?[0-9]+"]))
    analyses = dict.fromkeys(name for profiler in PROFILERS.values() for name in profiler.analyses)
    keys["analysis"] = _described(keys["analysis"], {"enum": list(analyses)}, {"type": "string"})
    schema["properties"] = _OF_THE_EXPERIMENT | keys
    return {"$schema": _DIALECT, "title": "perfplan experiment", **schema, "allOf": list(map(_knobs_of, analyses))}


def _section(model: Schema, definitions: Schema) -> Schema:
    keys = {name: _described(field, *_forms(field, definitions)) for name, field in model["properties"].items()}
    return {"type": "object", "properties": keys, "additionalProperties": False}


def _described(field: Schema, *forms: Schema) -> Schema:
    """`null` removes an inherited key."""
    notes = {key: field[key] for key in ("description", "default") if field.get(key) not in (None, "", [], {})}
    if isinstance(notes.get("default"), dict):
        del notes["default"]
    return notes | {"anyOf": [*forms, _PLACEHOLDER, {"type": "null"}]}


def _forms(field: Schema, definitions: Schema) -> list[Schema]:
    """What may be typed for a field: YAML reads some text as numbers, and one value stands for a list."""
    if "$ref" in field:
        return [_section(definitions[field["$ref"].rpartition("/")[2]], definitions)]
    if "anyOf" in field:
        return [form for one in field["anyOf"] if one.get("type") != "null" for form in _forms(one, definitions)]
    if field["type"] == "array":
        items = [*_forms(field["items"], definitions), _PLACEHOLDER]
        return [{"type": "array", "items": {"anyOf": items}}, *items]
    if field["type"] == "object":
        entry = field.get("additionalProperties", {})
        forms = _forms(entry, definitions) if "anyOf" in entry else [_TEXT]
        return [{"type": "object", "additionalProperties": {"anyOf": [*forms, {"type": "null"}]}}]
    if field["type"] == "string" and "enum" not in field:
        return [_TEXT]
    return [{key: field[key] for key in ("type", "enum", "minimum", "exclusiveMinimum", "maximum") if key in field}]


def _any_case(patterns: list[str]) -> Schema:
    """JSON Schema's patterns have no flag for that."""
    letters = (f"[{letter}{letter.upper()}]" if letter.isalpha() else letter for letter in "|".join(patterns))
    return {"type": "string", "pattern": f"^({''.join(letters)})$"}


def _knobs_of(analysis: str) -> Schema:
    """A knob that several profilers have takes what any of them takes. Unlisted ones are left to the profiler."""
    knobs: dict[str, list[Knob]] = {}
    for profiler in PROFILERS.values():
        for name, knob in profiler.analyses.get(analysis, {}).items():
            knobs.setdefault(name, []).append(knob)
    typed = {
        name: _described({"description": alike[-1].meaning}, *(form for knob in alike for form in _knob_forms(knob)))
        for name, alike in knobs.items()
    }
    chosen: Schema = {"properties": {"analysis": {"const": analysis}}, "required": ["analysis"]}
    if analysis == Settings().analysis:
        chosen = {"anyOf": [chosen, {"not": {"anyOf": [{"required": ["analysis"]}, {"required": ["extends"]}]}}]}
    return {"if": chosen, "then": {"properties": {"knobs": {"properties": typed}}}}


def _knob_forms(knob: Knob) -> list[Schema]:
    if knob.choices == ("true", "false"):
        return [{"type": "boolean"}, _any_case(list(knob.choices))]
    if knob.choices:
        numbers = [int(choice) for choice in knob.choices if choice.isdigit()]
        return [{"enum": [*knob.choices, *numbers]}, _any_case(list(knob.choices))]
    if knob.bounds:
        number = {"type": "integer" if knob.whole else "number", "minimum": knob.bounds[0], "maximum": knob.bounds[1]}
        return [number, {"type": "string", "pattern": "^[0-9.eE+-]+$"}]
    return [_TEXT]
