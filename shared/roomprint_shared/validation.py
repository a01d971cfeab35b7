"""Turns pydantic's validation errors into words for people.

The text never repeats the value, which may be an address or a secret.
"""

from typing import Final

from pydantic_core import ErrorDetails

# By pydantic's error type. The braces take the error's context, such as the limit that was broken.
_REQUIREMENTS: Final = {
    "missing": "must be given",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "string_too_short": "must not be empty",
    "string_too_long": "must have at most {max_length} characters",
    "string_pattern_mismatch": "must be one line, with no control characters",
    "too_short": "must have {min_length} or more items",
    "too_long": "must have at most {max_length} items",
    "literal_error": "must be {expected}",
    "path_not_file": "must be a file that exists",
    "json_invalid": "must be valid JSON",
}
# By the first word of the type, for the many ways in which a value can be of the wrong kind.
_KINDS: Final = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "list": "a list",
    "dict": "a set of named values",
    "model": "a set of named values",
    "url": "a web address such as https://example.org",
}
# Fields whose names do not read as English after "the".
_LABELS: Final = {
    "changed_at": "the time of the change",
    "d": "the scanner's name (d)",  # FIND3's scanner sends d, f and s
    "f": "the family (f)",
    "s": "the sensors (s)",
    "days": "the number of days",
    "enrolled_days": "the number of days to keep enrolled devices' readings",
    "gains_db": "the gain in dB",
    "history_days": "the number of days to keep history",
    "irk": "the IRK",
    "max_devices": "the number of devices tracked at once",
    "minutes": "the number of minutes",
    "propose_zones": "the number of zones to propose",
    "rssi": "the signal level",
    "self_survey_hours": "the number of hours between self-surveys",
    "strangers_minutes": "the number of minutes to keep strangers' readings",
    "url": "the URL",
    "wifi_channels": "the Wi-Fi channels",
    "x": "the x position",
    "y": "the y position",
}
# These hold a value for each monitor, radio or sensor, so the key that follows them is not a field's name.
_MAPPINGS: Final = {"gains_db", "rssi", "s"}


def explain(problem: ErrorDetails, subject: str | None = None) -> str:
    """One sentence, such as "the number of days must be more than 0".

    `subject` is what the reader calls the value, such as an option or a variable. By default it is the
    field's name in plain words.
    """
    if problem["type"] == "value_error":  # one of our own checks, which has a whole sentence
        sentence = problem["msg"].removeprefix("Value error, ")
        return f"{subject}: {sentence}" if subject else sentence
    if problem["type"] == "extra_forbidden":
        return f"{subject or repr(str(problem['loc'][-1])[:60])} is not a known setting or field"
    return f"{subject or _label(problem['loc'])} {_requirement(problem)}"


def field_path(problem: ErrorDetails) -> str:
    """Where the value is, for programs, such as `readings.3.rssi`."""
    return ".".join(str(part)[:60] for part in problem["loc"])


def _requirement(problem: ErrorDetails) -> str:
    if template := _REQUIREMENTS.get(problem["type"]):
        return template.format_map({name: _shown(value) for name, value in problem.get("ctx", {}).items()})
    kind = _KINDS.get(problem["type"].partition("_")[0])
    return f"must be {kind}" if kind else "is not valid"


def _shown(limit: object) -> str:
    return f"{limit:.15g}" if isinstance(limit, int | float) else str(limit)


def _label(location: tuple[int | str, ...]) -> str:
    """The innermost field in plain words, with the item's number if the field is a list."""
    field, item = None, None
    for part in location:
        if isinstance(part, int):
            item = item or part + 1
        elif part.isidentifier() and field not in _MAPPINGS:  # pydantic adds tags such as "[key]"
            field, item = part, None
    if field is None:
        return "the input"
    label = _LABELS.get(field, f"the {field[:60].replace('_', ' ')}")
    return f"item {item} of {label}" if item else label
