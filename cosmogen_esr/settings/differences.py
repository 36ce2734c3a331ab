"""Where two sets of settings differ."""

from collections.abc import Mapping
from typing import Any


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the values by dotted key. A prior counts as one value."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        is_table = isinstance(value, Mapping) and "min" not in value
        flat |= flatten(value, f"{prefix}{name}.") if is_table else {prefix + name: value}
    return flat


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Return both values of each dotted key at which they differ. An absent key is `None`."""
    one, other = flatten(first), flatten(second)
    pairs = {key: (one.get(key), other.get(key)) for key in one | other}
    return {key: (x, y) for key, (x, y) in pairs.items() if x != y}
