"""What the tables of a campaign file are made of."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Count = Annotated[int, Field(strict=True, ge=0)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
