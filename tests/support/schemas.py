"""The JSON Schemas in docs/schemas."""

from __future__ import annotations

import json
from pathlib import Path

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

FOLDER = Path(__file__).parents[2] / "docs/schemas"
SCHEMAS = {file.name: json.loads(file.read_text()) for file in sorted(FOLDER.glob("*.json"))}


def closed(schema: dict, is_whole_value: bool = True) -> dict:
    """The published schemas allow unknown keys, which later releases may add. This copy does not.

    A definition stays open, since the schema that refers to it may add keys of its own.
    """
    result = {**schema, "unevaluatedProperties": False} if is_whole_value else dict(schema)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            result[key] = closed(schema[key])
    for key in ("properties", "$defs"):
        if key in schema:
            result[key] = {n: closed(each, key == "properties") for n, each in schema[key].items()}
    return result


REGISTRY = Registry().with_resources(
    (name, Resource.from_contents(closed(schema))) for name, schema in SCHEMAS.items()
)


def violations(name: str, output: object) -> list[str]:
    validator = Draft202012Validator({"$ref": f"{name}.json"}, registry=REGISTRY)
    return [f"{each.json_path}: {each.message}" for each in validator.iter_errors(output)]


def definition(reference: str) -> dict:
    return SCHEMAS["common.json"]["$defs"][reference.rsplit("/", 1)[-1]]


def type_of(schema: dict) -> str:
    if "anyOf" in schema:
        return " or ".join(map(type_of, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(f"`{each}`" for each in schema["enum"])
    if "$ref" in schema:
        return schema["$ref"].rsplit("/", 1)[-1]
    if "items" in schema:
        return f"list of {type_of(schema['items'])}s"
    return schema["type"] if isinstance(schema["type"], str) else " or ".join(schema["type"])


def key_table(schema: dict) -> str:
    """A Markdown table of an object's keys, with those of the definition that it extends."""
    inherited = definition(schema["$ref"])["properties"] if "$ref" in schema else {}
    rows = [
        f"| `{key}` | {type_of(value)} | {value['description']} |\n"
        for key, value in {**inherited, **schema["properties"]}.items()
    ]
    return "| Key | Type | Meaning |\n| --- | --- | --- |\n" + "".join(rows)
