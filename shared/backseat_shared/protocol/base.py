"""What all protocol types share."""

from pydantic import BaseModel, ConfigDict


class Wire(BaseModel):
    """Immutable. Unknown fields are ignored, so a later release may add some."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, json_schema_serialization_defaults_required=True)
