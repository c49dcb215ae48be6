"""A form made from a settings model, so that a new setting needs no change to any page."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from skillratchet.archive.tables import Json
from skillratchet.errors import BadInputError
from skillratchet.skills.plain_yaml import YamlError, parse_yaml

Kind = Literal["choice", "number", "text", "yaml"]


@dataclass(frozen=True)
class Input:
    name: str  # with dots, as in ratchet.batch
    kind: Kind
    help: str
    default: str
    options: tuple[str, ...]

    @property
    def group(self) -> str:
        return self.name.split(".")[-2] if "." in self.name else ""

    @property
    def label(self) -> str:
        return self.name.split(".")[-1].replace("_", " ").capitalize()


class SettingsForm:
    def __init__(self, model: type[BaseModel]) -> None:
        schema = model.model_json_schema()
        self._definitions = schema.get("$defs", {})
        self.inputs = {each.name: each for each in self._inputs(schema, "")}

    def read(self, fields: Mapping[str, str]) -> Json:
        """Nested values from a form's fields. The model refuses any that it does not know."""
        values: Json = {}
        for name, text in fields.items():
            known = self.inputs.get(name)
            *groups, last = name.split(".") if known else [name]
            holder = values
            for group in groups:
                holder = holder.setdefault(group, {})
                if not isinstance(holder, dict):
                    raise BadInputError(f"{group} is given twice.")
            holder[last] = _from_yaml(name, text) if known and known.kind == "yaml" else text
        return values

    def fill(self, values: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
        """The fields that would give these values. A default is left blank."""
        fields: dict[str, str] = {}
        for key, value in values.items():
            if known := self.inputs.get(name := prefix + key):
                text = _to_text(value)
                fields |= {name: text} if text != known.default or key == "name" else {}
            elif value is not None:  # a bare name stands for its group's defaults
                fields |= self.fill(
                    value if isinstance(value, dict) else {"name": value}, f"{name}."
                )
        return fields

    def _inputs(self, schema: Json, prefix: str) -> Iterator[Input]:
        for key, field in schema["properties"].items():
            forms = [self._resolved(form) for form in field.get("anyOf", [field])]
            forms = [form for form in forms if form.get("type") != "null"]
            if len(forms) == 1 and "properties" in forms[0]:
                yield from self._inputs(forms[0], f"{prefix}{key}.")
            else:
                kind, options = _kind_of(forms)
                help, default = field.get("description", ""), _to_text(field.get("default"))
                yield Input(prefix + key, kind, help, default, options)

    def _resolved(self, form: Json) -> Json:
        return self._definitions[form["$ref"].rpartition("/")[2]] if "$ref" in form else form


def _kind_of(forms: list[Json]) -> tuple[Kind, tuple[str, ...]]:
    types = {form.get("type") for form in forms}
    if all("enum" in form or "const" in form for form in forms):
        return "choice", tuple(
            str(v) for form in forms for v in form.get("enum") or [form["const"]]
        )
    if types == {"boolean"}:
        return "choice", ("true", "false")
    if types <= {"integer", "number"}:
        return "number", ()
    return "text" if types == {"string"} else "yaml", ()


def _to_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _from_yaml(name: str, text: str) -> object:
    try:
        return next(iter(parse_yaml(text)), None)
    except YamlError as error:
        raise BadInputError(f"{name} is not valid YAML or JSON: {error.problem}.") from None
