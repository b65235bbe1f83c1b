"""The JSON Schema of plans, for editors. It derives from the models and the registry of steps."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from planrunner.core.text import in_words
from planrunner.engine.arguments import Statuses
from planrunner.engine.kinds import Form, kind_of
from planrunner.engine.step import STEPS, Step
from planrunner.plan import models
from planrunner.steps.catalogue import c_name
from planrunner.steps.registry import STEP_OPTIONS

Schema = dict[str, Any]

_EXPRESSION = {"$ref": "#/definitions/expression"}
_BLANK = {"type": "null"}
_STEPS = {"type": "array", "minItems": 1, "items": {"$ref": "#/definitions/step"}}
_TAKE_EXPRESSIONS = (Form.VALUE, Form.TEXT, Form.HANDLE)


class _Generator(GenerateJsonSchema):
    # A default such as the null stream has no JSON form, and is simply not shown.
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012


def plan_schema() -> Schema:
    definitions: Schema = {}
    schema = _model_schema(models.PlanKeys, definitions)
    for part in (models.TestKeys, models.ProcedureKeys):
        definitions[part.__name__] = _model_schema(part, definitions)
        definitions[part.__name__]["properties"]["steps"] |= _STEPS
    schema["properties"]["tests"]["items"] = {"$ref": "#/definitions/TestKeys"}
    procedure = {"$ref": "#/definitions/ProcedureKeys"}
    schema["properties"]["procedures"]["additionalProperties"] = procedure
    for model in (models.Requires, models.Skip, models.Xfail, models.SuiteKeys, models.TestKeys):
        properties = definitions[model.__name__]["properties"]
        for key in models.Settings.model_fields if model is models.TestKeys else list(properties):
            properties[key] = _or_expression(properties[key])
    test_keys = definitions["TestKeys"]["properties"]
    defaults = {key: each for key, each in test_keys.items() if key != "name"}
    definitions["Defaults"] = {"properties": defaults, "additionalProperties": False}
    schema["properties"]["defaults"]["allOf"] = [{"$ref": "#/definitions/Defaults"}]
    for mapping in (schema, *definitions.values()):
        _allow_blanks(mapping)
    # `defaults` may give a test its steps, and a file that is only imported needs no tests.
    definitions["TestKeys"]["required"] = ["name"]
    schema["anyOf"] = [
        {"required": [key]} for key in (*schema.pop("required"), "procedures", "params")
    ]
    definitions["expression"] = {
        "description": "An expression, such as $gpu or $(pages * machine.page_size).",
        "type": "string",
        "pattern": r"^\$",
    }
    definitions["step"] = _step_schema(definitions)
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "planrunner plan"}
    return header | schema | {"definitions": definitions}


def _model_schema(model: type[BaseModel], definitions: Schema) -> Schema:
    """A model's schema. `definitions` gains the models that it refers to."""
    generated = model.model_json_schema(
        ref_template="#/definitions/{model}", schema_generator=_Generator
    )
    schema: Schema = _tidy(generated)
    definitions.update(schema.pop("$defs", {}))
    return schema


def _step_schema(definitions: Schema) -> Schema:
    statuses = kind_of(Statuses)
    assert statuses
    options = {
        "as": {"type": "string", "description": "Keep the step's result under this name."},
        "if": {"type": ["string", "boolean"], "description": "Run the step only if this holds."},
        "label": {"type": ["string", "number"], "description": "Starts a failure's message."},
        "expect_status": _or_expression(statuses.schema | {"description": statuses.description}),
    }
    assert tuple(options) == STEP_OPTIONS
    steps = {name: _arguments_schema(step, definitions) for name, step in STEPS.items()}
    bare = [name for name, step in STEPS.items() if not _needs_arguments(step)]
    return {
        "if": {"type": "string"},
        "then": {"enum": bare},
        "else": {
            "type": "object",
            "properties": steps | options,
            "additionalProperties": False,
            "not": {"propertyNames": {"enum": list(STEP_OPTIONS)}},
        },
    }


def _needs_arguments(step: Step) -> bool:
    return bool(step.one_of) or any(parameter.required for parameter in step.parameters.values())


def _arguments_schema(step: Step, definitions: Schema) -> Schema:
    mapping = _model_schema(step.model, definitions)
    properties = mapping["properties"]
    for name, parameter in step.parameters.items():
        if parameter.form is Form.BINDINGS:
            return {"description": step.description, "type": "object"}
        if parameter.form is Form.STEPS:
            properties[name] = dict(_STEPS)
        if parameter.description:
            properties[name]["description"] = parameter.description
        if parameter.form in _TAKE_EXPRESSIONS:
            properties[name] = _or_expression(properties[name])
    if step.one_of:
        mapping["oneOf"] = [{"required": [name]} for name in step.one_of]
    first = next(iter(step.parameters.values()), None)
    short_forms = [properties[first.name]] if first and not first.is_output else []
    _allow_blanks(mapping, but=step.one_of)
    if c_name(step):
        for name, schema in properties.items():
            properties[name] = _shared(name, schema, definitions)
        short_forms = [_shared(first.name, each, definitions) for each in short_forms if first]
    if not _needs_arguments(step):
        short_forms.append(_BLANK)
    about = f"{step.description} Calls {c_name(step)}." if c_name(step) else step.description
    return {"description": about, "anyOf": [mapping, *short_forms]}


def _shared(name: str, schema: Schema, definitions: Schema) -> Schema:
    """Move a schema to `definitions`, since hundreds of calls share a few kinds of argument."""
    notes, inner = _split_notes({"description": in_words(name)} | schema)
    if "anyOf" not in inner:
        return inner | notes
    key = next((key for key, each in definitions.items() if each == inner), None)
    key = key or next(k for n in count(1) if (k := f"{name}-{n}") not in definitions)
    definitions[key] = inner
    return {"allOf": [{"$ref": f"#/definitions/{key}"}]} | notes


def _or_expression(schema: Schema) -> Schema:
    """Extend a schema to allow an expression in place of the value, or of any part of it."""
    notes, inner = _split_notes(schema)
    help_text = {"description": notes["description"]} if "description" in notes else {}
    for key in ("items", "additionalProperties"):
        if isinstance(inner.get(key), dict) and inner[key]:
            inner[key] = _or_expression(inner[key])
    if "properties" in inner:
        parts = inner["properties"].items()
        inner["properties"] = {key: _or_expression(help_text | part) for key, part in parts}
    if list(inner) != ["anyOf"]:
        return {"anyOf": [inner, _EXPRESSION]} | notes
    choices = [_or_expression(help_text | choice)["anyOf"][:-1] for choice in inner["anyOf"]]
    return {"anyOf": [*(each for choice in choices for each in choice), _EXPRESSION]} | notes


def _allow_blanks(mapping: Schema, but: Sequence[str] = ()) -> None:
    """Allow optional keys to be blank, which counts as leaving them out."""
    properties, needed = mapping["properties"], {"if", *but, *mapping.get("required", ())}
    for key in properties.keys() - needed:
        notes, inner = _split_notes(properties[key])
        choices = inner["anyOf"] if list(inner) == ["anyOf"] else [inner]
        if inner and _BLANK not in choices:
            properties[key] = {"anyOf": [*choices, _BLANK]} | notes


def _split_notes(schema: Schema) -> tuple[Schema, Schema]:
    """Split a schema into what editors show and what they check."""
    notes = {key: value for key, value in schema.items() if key in ("description", "default")}
    return notes, {key: value for key, value in schema.items() if key not in notes}


def _tidy(schema: Any) -> Any:
    """Remove the titles and empty defaults that Pydantic adds, which editors would offer."""
    if isinstance(schema, list):
        return [_tidy(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _tidy(value)
        for key, value in schema.items()
        if not (key == "title" and isinstance(value, str))
        and not (key == "default" and value in (None, "", [], {}))
    }
