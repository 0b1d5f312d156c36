"""Long text and pictures that an action produced. They are kept as blobs, and given out by `get_action` alone."""

from collections.abc import Sequence
from typing import Any

from outbox.content import keep_blobs, read_blob, sha256
from outbox.models import Action


def keep_output(action: Action, text: str, images: Sequence[tuple[str, bytes]]) -> dict[str, Any]:
    encoded = [text.encode()] if text else []
    keep_blobs(action, [*encoded, *(data for _, data in images)])
    return {"text": text and sha256(encoded[0]), "images": [[media_type, sha256(data)] for media_type, data in images]}


def output_text(action: Action) -> str:
    key = action.output.get("text")
    return read_blob(action, key).decode() if key else ""


def output_images(action: Action) -> list[tuple[str, bytes]]:
    return [(media_type, read_blob(action, key)) for media_type, key in action.output.get("images", ())]
