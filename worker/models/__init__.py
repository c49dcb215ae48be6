"""Calls to language models. `client.Model` makes them; only the types are re-exported here."""

from worker.models.types import (
    Endpoint,
    Image,
    Message,
    ModelError,
    Reply,
    Request,
    Tool,
    ToolCall,
)

__all__ = ["Endpoint", "Image", "Message", "ModelError", "Reply", "Request", "Tool", "ToolCall"]
