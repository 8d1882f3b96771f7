"""Structured output: the forms of `response_format`, and reading an answer that must be data."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

import jsonschema
import pydantic
from referencing.exceptions import Unresolvable

from agents.errors import Invalid
from tools.plumbing import jsontext, patterns, schemas
from tools.plumbing.time_limit import TooSlow, time_limit

_FENCED = re.compile(r"```[a-zA-Z0-9]*+[ \t]*+\n?(.*)```", re.DOTALL)
MAX_PROBLEMS = 10


@dataclass(frozen=True)
class Format:
    schema: dict[str, Any]  # empty: any JSON object
    model: type[pydantic.BaseModel] | None = None

    @classmethod
    def of(cls, response_format: Any) -> "Format | None":
        match response_format:
            case None | {"type": "text"}:
                return None
            case type() if issubclass(response_format, pydantic.BaseModel):
                return cls(response_format.model_json_schema(), response_format)
            case {"type": "json_schema", "json_schema": dict(holder)}:
                schema = holder.get("schema") or {}
            case {"type": "json_object" | "json_schema", "schema": schema}:
                schema = schema or {}
            case {"type": "json_object"}:
                schema = {}
            case _:
                raise Invalid(
                    "invalid_response_format",
                    'response_format must be a Pydantic model, {"type": "json_object"} with an optional '
                    '"schema", or {"type": "json_schema", "json_schema": {"schema": ...}}.',
                )
        if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
            raise Invalid("invalid_response_format", "The schema must be a JSON schema, which is an object.")
        try:
            schemas.check(schema)
        except jsonschema.SchemaError as error:
            raise Invalid("invalid_response_format", f"The schema is not valid: {error.message}") from None
        return cls(schema)

    @property
    def instruction(self) -> str:
        shape = (
            f"JSON that fits this schema: {jsontext.dumps(self.schema)}" if self.schema else "a JSON object."
        )
        return f"Give your final answer, and nothing else, as {shape}"

    def read(self, answer: str) -> tuple[str, Any]:
        """The JSON in an answer, as text and as data. A `ValueError` says what to correct."""
        text = answer.strip()
        if not text.startswith(("{", "[", '"')) and (fenced := _FENCED.search(text)):
            text = fenced[1].strip()
        try:
            data = jsontext.parse(text)
        except ValueError as error:
            raise ValueError(f"it is not valid JSON ({error})") from None
        if self.model:
            try:
                return text, self.model.model_validate_json(jsontext.dumps(data))
            except pydantic.ValidationError as error:
                problems = [(problem["loc"], problem["msg"]) for problem in error.errors()]
        else:
            problems = self._problems(data)
        if problems:
            lines = (f"{'.'.join(map(str, path)) or 'top level'}: {why[:300]}" for path, why in problems)
            raise ValueError("; ".join(islice(lines, MAX_PROBLEMS)))
        return text, data

    def _problems(self, data: Any) -> list[tuple[Any, str]]:
        validator = schemas.validator(self.schema or {"type": "object"})
        try:
            with time_limit():
                errors = islice(validator.iter_errors(data), MAX_PROBLEMS)
                return [(error.absolute_path, error.message) for error in errors]
        except (Unresolvable, RecursionError):
            problem = "The schema has a $ref that cannot be followed."
        except (TooSlow, patterns.Unusable) as error:
            problem = f"The answer could not be checked against the schema. {error}"
        raise Invalid("invalid_response_format", problem)
