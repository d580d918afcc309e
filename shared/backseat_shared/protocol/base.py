"""What all protocol types share."""

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler
from pydantic_core import CoreSchema


def _stop_at_first_bad_item(schema: object) -> None:
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        _stop_at_first_bad_item([each for key, each in schema.items() if key not in ("default", "metadata")])
    elif isinstance(schema, list | tuple):
        for each in schema:
            _stop_at_first_bad_item(each)


class Wire(BaseModel):
    """Immutable. Unknown fields are ignored, so a later release may add some."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, json_schema_serialization_defaults_required=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /) -> CoreSchema:
        """Gives every list `FailFast`. An error for each bad item takes a thousand times the item's size."""
        _stop_at_first_bad_item(schema := handler(source))
        return schema
