"""TOML's values to validated models, with one clear message for the first thing that is wrong."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cosmogen_esr.errors import InputError, shown, unknown_name

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Count = Annotated[int, Field(strict=True, ge=0)]
Model = TypeVar("Model", bound=BaseModel)
_Problem = Mapping[str, Any]

_IN_TOML_TERMS = {
    "dict_type": "should be a table",
    "model_type": "should be a table",
    "float_type": "should be a number such as 0.5 or -1e-3, without quotes",
    "int_type": "should be a whole number in plain digits, without quotes",
    "string_type": "should be a text in quotes",
    "list_type": "should be a list",
    "tuple_type": "should be a list",
}


class Table(BaseModel):
    """A table of a campaign or a grammar."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # a field may be a dictionary


def validated(model_class: type[Model], data: Mapping[str, Any], source_name: str) -> Model:
    """Return `data` as a model, whose classes should forbid extra keys.

    A validator's `ValueError` is shown as it is, after the source's name and the key.
    """
    try:
        return model_class.model_validate(data)
    except ValidationError as error:
        problem = max(error.errors(), key=lambda problem: _relevance(problem, data))
        raise InputError(f"{source_name}: {_describe(problem, model_class, data)}") from None


def _relevance(problem: _Problem, data: object) -> tuple[bool, int, bool, bool]:
    """Rank a misspelt key above the missing one, and the branch of a union that got furthest."""
    kind = problem["type"]
    depth = len(_path(problem, data))
    return kind == "extra_forbidden", depth, not kind.endswith("_type"), kind != "model_type"


def _path(problem: _Problem, data: Any) -> list[str | int]:
    """Return the keys that lead to a problem, without pydantic's names for branches of unions."""
    path = []
    for step in problem["loc"]:
        in_list = isinstance(data, list | tuple) and isinstance(step, int) and step < len(data)
        if in_list or (isinstance(data, Mapping) and step in data):
            path.append(step)
            data = data[step]
    return [*path, problem["loc"][-1]] if problem["type"] == "missing" else path


def _describe(problem: _Problem, model_class: type[BaseModel], data: object) -> str:
    path = _path(problem, data)
    key = shown(_dotted(path))
    match problem["type"]:
        case "extra_forbidden":
            table = f"in {shown(_dotted(path[:-1]))}, " if path[:-1] else ""
            return table + _unknown_key(model_class, path)
        case "missing":
            return f"{key} is missing."
        case "value_error":
            cause = str(problem["ctx"]["error"])
            return f"in {key}, {cause}" if key else cause
    cause = _IN_TOML_TERMS.get(problem["type"], problem["msg"].removeprefix("Input "))
    given = json.dumps(problem["input"], default=str, ensure_ascii=False)
    return f"{key} = {shown(given)}: {cause[0].lower()}{cause[1:]}."


def _unknown_key(model_class: type[BaseModel], path: Sequence[str | int]) -> str:
    """Say where a key belongs if it is only misplaced, and else suggest the nearest."""
    name, fields = str(path[-1]), _fields(model_class)
    if name in fields:
        return f'unknown key "{name}". It belongs at the top, before the first [table].'
    homes = [
        f"{table}.{name}"
        for table, kind in fields.items()
        if table != path[0] and any(name in _fields(model) for model in _models_in(kind))
    ]
    if homes:
        return f'unknown key "{name}". Did you mean {" or ".join(homes)}?'
    return unknown_name("key", name, _known_keys(model_class, path[:-1]))


def _dotted(path: Sequence[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def _known_keys(model_class: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    """Return the keys of the table at `path`. A step that is no field is an index or a free key."""
    models = [model_class]
    for step in path:
        fields = [_fields(model)[str(step)] for model in models if step in _fields(model)]
        models = [model for field in fields for model in _models_in(field)] or models
    return [key for model in models for key in _fields(model)]


def _fields(model: type[BaseModel]) -> dict[str, object]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
