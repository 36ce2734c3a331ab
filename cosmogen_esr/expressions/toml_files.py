"""TOML files to validated models, with one clear message for the first thing that is wrong."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from cosmogen_esr.errors import InputError, unknown_name

Model = TypeVar("Model", bound=BaseModel)
_Problem = Mapping[str, Any]

_IN_TOML_TERMS = {
    "dict_type": "should be a table",
    "model_type": "should be a table",
    "float_type": "should be a number, without quotes",
    "list_type": "should be a list",
    "tuple_type": "should be a list",
}


def read_toml(path: Path) -> dict[str, Any]:
    """Return a TOML file's contents. A byte-order mark is allowed."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to read.") from None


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
    key = _dotted(path)
    match problem["type"]:
        case "extra_forbidden":
            table = f"in {_dotted(path[:-1])}, " if path[:-1] else ""
            return table + unknown_name("key", str(path[-1]), _known_keys(model_class, path[:-1]))
        case "missing":
            return f"{key} is missing."
        case "value_error":
            cause = str(problem["ctx"]["error"])
            return f"in {key}, {cause}" if key else cause
    cause = _IN_TOML_TERMS.get(problem["type"], problem["msg"].removeprefix("Input "))
    given = json.dumps(problem["input"], default=str, ensure_ascii=False)
    return f"{key} = {given[:60]}: {cause[0].lower()}{cause[1:]}."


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
