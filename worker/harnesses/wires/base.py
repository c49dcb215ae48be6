"""What the formats share."""

import json
import re
from collections.abc import Iterator
from typing import Any, Protocol
from uuid import uuid4

from worker.models import Image, Message, Reply, Request, Tool

Json = dict[str, Any]
_DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,([A-Za-z0-9+/]*=*)")


class Wire(Protocol):
    def read(self, asked: Json) -> Request: ...

    def write(self, asked: Json, reply: Reply) -> Json: ...

    def stream(self, whole: Json) -> Iterator[str]:
        """What `write` gave, as server-sent events."""


def message(role: str, content: str | list[Json] | None, **fields: Any) -> Message:
    """From a text, or from any of the formats' lists of text and image parts."""
    parts = [{"text": content or ""}] if not isinstance(content, list) else content
    return Message.model_validate(
        {
            "role": "system" if role == "developer" else role,
            "content": "\n\n".join(part["text"] for part in parts if "text" in part),
            "images": [_image(part) for part in parts if "image" in part.get("type", "")],
            **fields,
        }
    )


def tool(described: Json, schema_key: str = "parameters") -> Tool:
    schema = described.get(schema_key) or {"type": "object", "properties": {}}
    return Tool(
        name=described["name"], description=described.get("description") or "", parameters=schema
    )


def event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid4().hex}"


def _image(part: Json) -> Image:
    if source := part.get("source"):
        url = f"data:{source['media_type']};base64,{source['data']}"
    else:
        url = part["image_url"]["url"] if isinstance(part["image_url"], dict) else part["image_url"]
    if not (found := _DATA_URL.fullmatch(url)) or len(found[2]) % 4:
        raise ValueError("an image must be given as base64 data, not by its address")
    return Image(media_type=found[1], data=found[2])
