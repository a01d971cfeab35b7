"""Lengths of time, for reading at a glance."""


def roughly(seconds: float) -> str:
    """A length of time in its two largest units, such as "3 h 20 min"."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    first = next((index for index, (number, _) in enumerate(parts) if number), 3)
    return " ".join(f"{number:,} {unit}" for number, unit in parts[first : first + 2] if number) or "0 s"
