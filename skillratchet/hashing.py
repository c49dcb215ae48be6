"""Names for things, taken from their content."""

import json
from hashlib import sha256

from pydantic_core import to_jsonable_python


def content_key(*parts: object) -> str:
    text = json.dumps(to_jsonable_python(parts, bytes_mode="base64"), sort_keys=True)
    return sha256(text.encode()).hexdigest()
