"""What the operations' inputs and outputs have in common."""

from collections.abc import Sequence
from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, ConfigDict, Field

Id = Annotated[int, Field(ge=0, lt=2**31)]
Cursor = Annotated[int, Field(ge=0, lt=2**63)]
ETag = Annotated[str, Field(description="For `If-Match`. It changes with edits, and not with live status.")]
# Marks a field as Unix seconds, so that a CSV file gives it as a date.
UNIX_TIME: Final = "Unix time"
UnixTime = Annotated[float, UNIX_TIME]
OptionalUnixTime = Annotated[float | None, UNIX_TIME]


class Input(BaseModel):
    """A request's body. Unknown fields are refused, so that a misspelt one is not ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def given(self) -> dict[str, Any]:
        """The fields that the caller set. The others keep their stored values."""
        return self.model_dump(exclude_unset=True, mode="json")


class ListQuery(Input):
    """The query of a list that can be had as a table."""

    format: Literal["json", "csv"] = Field(
        "json", description="In CSV, times are ISO 8601 with their offset."
    )


class Output(BaseModel):
    """A reply. It can be read from a database row, and OpenAPI lists all of its fields as present."""

    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


def next_cursor(page: Sequence[Any], limit: int) -> int | None:
    """Where the next page starts, unless this one was not full."""
    return int(page[-1].id) if len(page) == limit else None
