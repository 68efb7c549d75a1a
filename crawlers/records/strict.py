"""Defines the base class of every table in belowline.toml."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Settings in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)
