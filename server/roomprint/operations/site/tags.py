"""The tags that sort devices into sets, for searches and alert rules. Case does not tell two apart."""

from typing import Annotated, Final

from pydantic import AfterValidator, Field

from roomprint_shared.wire import Name

# Either separates the tags in one cell of a table, or in one field of a form.
SEPARATORS: Final = ",;"


def folded(tag: str) -> str:
    """What the spellings of one tag have in common."""
    return " ".join(tag.casefold().split())


def _distinct(tags: list[str]) -> list[str]:
    first_spellings: dict[str, str] = {}
    for tag in tags:
        if any(separator in tag for separator in SEPARATORS):
            raise ValueError("a tag cannot contain a comma or a semicolon, since those separate tags")
        first_spellings.setdefault(folded(tag), tag)
    return list(first_spellings.values())


Tags = Annotated[list[Name], Field(max_length=32), AfterValidator(_distinct)]
