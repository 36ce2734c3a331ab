"""`--set KEY=VALUE`."""

from typing import Any

from tomli import TOMLDecodeError

from cosmogen_esr.errors import InputError, shown
from cosmogen_esr.expressions.toml_files import MAX_BYTES, MAX_NESTING, check_values, parse_toml


def parse_override(assignment: str) -> tuple[list[str], Any]:
    """Return the parts of the dotted key, and the value."""
    if len(assignment) > MAX_BYTES:
        raise InputError(f"--set is longer than the limit of {MAX_BYTES:,} characters.")
    key, _, text = (part.strip() for part in assignment.partition("="))
    parts = [part.strip().strip("\"'") for part in key.split(".")]
    if not (all(parts) and text):
        raise InputError(
            f'--set takes KEY=VALUE, such as max_complexity=8, not "{shown(assignment)}".'
        )
    source = f"--set {shown(key)}"
    if len(parts) > MAX_NESTING:
        raise InputError(f"{source} is nested more than {MAX_NESTING} levels deep.")
    check_values(assignment, source)
    try:
        value, *others = parse_toml(f"value = {text}", source).values()
    except TOMLDecodeError:
        if text[0] in "[{\"'":
            raise InputError(
                f"{source}: {shown(text)} is not a TOML value. Names in a list need plain quotes, "
                """which a shell removes unless you write --set 'data=["sh0es"]'."""
            ) from None
        return parts, text  # a word whose quotes the shell has removed
    if others:
        raise InputError(f"{source} holds a second key. Give each key its own --set.")
    return parts, value


def put(settings: dict[str, Any], parts: list[str], value: Any) -> None:
    """Set a dotted key. Whatever is in the way, such as a fixed number, becomes a table."""
    for table in parts[:-1]:
        if not isinstance(settings.get(table), dict):
            settings[table] = {}
        settings = settings[table]
    settings[parts[-1]] = value
