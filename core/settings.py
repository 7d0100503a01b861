"""The base of every settings model. Settings modules import nothing heavy, so checks are quick."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Triple = tuple[float, float, float]


class Settings(BaseModel):
    """Frozen, finite, and closed to unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
    )


class Plugin(Settings):
    """A user's class. Every other key is passed to its constructor."""

    model_config = ConfigDict(extra="allow")

    target: str = Field(alias="_target_")
    """Import path of the class, as `module.Class`."""
    compute_s: NonNegative = 0.0
    """Simulated time that one call takes: it delays the result, and drops frames meanwhile."""

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})
