"""Any property's value as JSON, and back, without loss.

JSON has no temporal values, UUIDs or binary data. Each is an object whose one key names its type:
`{"~Date": [18262]}` holds the fields of that class, and `{"~bytes": "AAE="}` holds Base64.
"""

import base64
import json
from typing import Any
from uuid import UUID

from longtail.graph.query.values.temporal.types import TEMPORAL

_CLASSES = {f"~{kind.__name__}": kind for kind in TEMPORAL}


def _tag(value: Any) -> dict[str, Any]:
    if isinstance(value, bytes):
        return {"~bytes": base64.b64encode(value).decode()}
    if isinstance(value, UUID):
        return {"~UUID": str(value)}
    if not isinstance(value, TEMPORAL):
        raise TypeError(type(value).__name__)
    return {f"~{type(value).__name__}": [getattr(value, name) for name in value.__slots__]}


def _untag(entries: dict[str, Any]) -> Any:
    if len(entries) == 1:
        ((name, fields),) = entries.items()
        if name == "~bytes" and isinstance(fields, str):
            return base64.b64decode(fields)
        if name == "~UUID" and isinstance(fields, str):
            return UUID(fields)
        if name in _CLASSES and isinstance(fields, list):
            return _CLASSES[name](*fields)
    return entries


def tag_in(value: Any) -> str | None:
    """The key of a map, at any depth of a value, that would be read back as something else."""
    if isinstance(value, dict):
        if len(value) == 1 and (name := next(iter(value))) in ("~bytes", "~UUID", *_CLASSES):
            return str(name)
        value = [*value.values()]
    return next(filter(None, map(tag_in, value)), None) if isinstance(value, list) else None


#: A value as text. It raises `TypeError` for what no property can hold, such as a vertex.
to_json = json.JSONEncoder(ensure_ascii=False, default=_tag).encode
from_json = json.JSONDecoder(object_hook=_untag).decode
