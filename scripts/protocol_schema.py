"""Prints the protocol as JSON Schema, for `scripts/generate-types`."""

import json

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import TupleSchema

from backseat_shared.protocol import api, calls, messages, observation
from backseat_shared.settings import Settings


class Protocol(BaseModel):
    from_extension: messages.ExtensionMessage
    from_backend: messages.BackendMessage
    call: calls.Call
    answer: (
        api.Progress
        | api.TaskRow
        | api.Replay
        | api.LessonRow
        | api.Training
        | api.Learned
        | api.Storage
        | api.ModelState
        | api.Notice
        | api.Agents
        | api.RoutineRow
        | api.RoutineDetail
        | api.PracticeState
        | api.ScheduleRow
        | api.FoundServer
        | api.TourState
    )
    editing: api.Editing


class Untitled(GenerateJsonSchema):
    """Leaves out the fields' titles, because a titled field would become a TypeScript alias of its own."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def tuple_schema(self, schema: TupleSchema) -> JsonSchemaValue:
        """Writes a tuple in the older form, which the TypeScript generator reads."""
        found = super().tuple_schema(schema)
        return {"items" if key == "prefixItems" else key: value for key, value in found.items()}


constants = {
    "PROTOCOL_VERSION": messages.PROTOCOL_VERSION,
    "MAX_SENTENCE": messages.MAX_SENTENCE,
    "MAX_FILES": messages.MAX_FILES,
    "MAX_FILE_BYTES": messages.MAX_FILE_BYTES,
    "MAX_ELEMENTS": observation.MAX_ELEMENTS,
    "MAX_NODES": observation.MAX_NODES,
    "MAX_LINES": observation.MAX_LINES,
    "MAX_PICTURES": observation.MAX_PICTURES,
    "MAX_MESSAGES": observation.MAX_MESSAGES,
    "MAX_SITES": messages.MAX_SITES,
    "MAX_CALLS_PER_TURN": calls.MAX_CALLS_PER_TURN,
    "DEFAULT_PORT": Settings.model_fields["port"].default,
    "MAX_TEXT": calls.MAX_TEXT,
}
schema = Protocol.model_json_schema(mode="serialization", schema_generator=Untitled)
print(json.dumps({"schema": schema, "constants": constants}))
