"""Prints the protocol as JSON Schema, for `scripts/generate-types`."""

import json

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from backseat_shared.protocol import calls, messages, observation


class Protocol(BaseModel):
    from_extension: messages.ExtensionMessage
    from_backend: messages.BackendMessage
    call: calls.Call


class Untitled(GenerateJsonSchema):
    """A titled field would become a TypeScript alias of its own."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


constants = {
    "PROTOCOL_VERSION": messages.PROTOCOL_VERSION,
    "MAX_SENTENCE": messages.MAX_SENTENCE,
    "MAX_FILES": messages.MAX_FILES,
    "MAX_FILE_BYTES": messages.MAX_FILE_BYTES,
    "MAX_ELEMENTS": observation.MAX_ELEMENTS,
    "MAX_TEXT": calls.MAX_TEXT,
}
schema = Protocol.model_json_schema(mode="serialization", schema_generator=Untitled)
print(json.dumps({"schema": schema, "constants": constants}))
