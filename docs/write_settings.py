"""Writes docs/settings.md from the settings models: `python docs/write_settings.py`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from landbench.core.settings import Plugin
from landbench.results.differences import as_text
from landbench.scenarios.run_settings import RunSettings
from landbench.scenarios.settings import TrialSettings

Schema = dict[str, Any]
PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """# Settings

Give any of these as `KEY=VALUE`, or nest them in a scenario file ([sweeps.md](sweeps.md)).
`landbench run --cfg job` prints the values that a command would fly. The defaults are the reference
world. `python docs/write_settings.py` writes this page from the models that check the settings.
"""
TABLE = "| Key | Default | Allowed | Meaning |\n| --- | --- | --- | --- |"
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
KINDS = {"boolean": "true, false", "string": "text", "object": "mapping", "null": "null"}


def page() -> str:
    sections: dict[str, list[str]] = {}
    for model in (RunSettings, TrialSettings):
        schema = model.model_json_schema()
        for key, row in rows(schema, schema["$defs"], model().model_dump(mode="json"), ""):
            section = key.partition(".")[0] if model is TrialSettings else "The run"
            sections.setdefault(section, []).append(row)
    schema = Plugin.model_json_schema()
    sections["A plug-in"] = [row for _, row in rows(schema, {}, {}, "")]
    tables = ("\n".join([f"\n## {name}\n", TABLE, *lines, ""]) for name, lines in sections.items())
    return INTRODUCTION + "".join(tables)


def rows(model: Schema, models: Schema, values: Schema, prefix: str) -> Iterator[tuple[str, str]]:
    for name, field in model["properties"].items():
        key, value = prefix + name, values.get(name, field.get("default", ...))
        options = field.get("anyOf") or field.get("oneOf") or [field]
        inner = [option.get("items", option).get("$ref", "").split("/")[-1] for option in options]
        nested = [name for name in inner if name not in ("", "Plugin")]
        if meaning := " ".join(field.get("description", "").split()).replace("|", "\\|"):
            shown = value is not ... and not (nested and isinstance(value, dict))
            default = f"`{as_text(value)}`" if shown else ""
            yield key, f"| `{key}` | {default} | {allowed(field)} | {meaning} |"
        for name in nested:
            listed = any("items" in option for option in options)
            below = value if isinstance(value, dict) else {}
            yield from rows(models[name], models, below, f"{key}.N." if listed else f"{key}.")


def allowed(field: Schema) -> str:
    if options := field.get("anyOf") or field.get("oneOf"):
        return "; ".join(map(allowed, options))
    if "$ref" in field:
        return "a plug-in" if field["$ref"].endswith("/Plugin") else "the keys below"
    if "enum" in field:
        return ", ".join(f"`{choice}`" for choice in field["enum"])
    if field["type"] == "array":
        return f"list of {len(field['prefixItems'])}" if "prefixItems" in field else "list"
    if field["type"] in KINDS:
        return "path" if field.get("format") == "path" else KINDS[field["type"]]
    bounds = [f"{sign} {field[bound]:.16g}" for bound, sign in BOUNDS.items() if bound in field]
    return ", ".join(["whole"] * (field["type"] == "integer") + bounds) or "number"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
