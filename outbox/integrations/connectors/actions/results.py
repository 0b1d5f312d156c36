"""A tool's answer, cut down to what an action keeps."""

import json
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext_noop

from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Untrusted
from ironbrain.scrubbing import Scrubber
from outbox.attempts import Outcome
from outbox.models import Status

MOST_TEXT = 1_000_000
MOST_STRUCTURED = 8000
MOST_IMAGES = 8
MOST_IMAGE_BYTES = 5_000_000
# Not SVG, which can hold scripts.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass
class Output:
    scrubber: Scrubber
    texts: list[str] = field(default_factory=list)
    images: list[tuple[str, bytes]] = field(default_factory=list)
    left_out: int = 0

    def add(self, block: dict[str, Any]) -> None:
        block = block.get("resource", block)
        if "text" in block:
            self.texts.append(block["text"])
        elif block.get("type") == "resource_link":
            self.texts.append(f"{block['name']}: {block['uri']}")
        elif image := self._image(block):
            self.images.append(image)
        else:
            self.left_out += 1

    def _image(self, block: dict[str, Any]) -> tuple[str, bytes] | None:
        media_type = block.get("mimeType", "").lower()
        if media_type in IMAGE_TYPES and len(self.images) < MOST_IMAGES:
            with suppress(ValueError):
                data = b64decode("".join((block.get("data") or block.get("blob", "")).split()), validate=True)
                room = MOST_IMAGE_BYTES - sum(len(earlier) for _, earlier in self.images)
                if 0 < len(data) <= room and not self.scrubber.finds(data):
                    return media_type, data
        return None


def outcome_of(answer: dict[str, Any], scrubber: Scrubber) -> Outcome:
    output, result = Output(scrubber), Untrusted().as_json()
    for block in answer.get("content", ()):
        output.add(block)
    if (structured := answer.get("structuredContent")) is not None:
        serialized = json.dumps(structured, ensure_ascii=False)
        # PostgreSQL's JSON cannot hold a NUL.
        if len(serialized) <= MOST_STRUCTURED and "\\u0000" not in serialized:
            result["structuredContent"] = structured
        elif not any(_says_the_same(text, structured) for text in output.texts):
            output.texts.append(serialized)
    text = "\n".join(output.texts)
    counts = {"images": len(output.images), "itemsLeftOut": output.left_out, "charsLeftOut": len(text) - MOST_TEXT}
    result |= {name: count for name, count in counts.items() if count > 0}
    error = (
        Refusal("tool_error", gettext_noop("The tool reported an error; the result has its words."))
        if answer["isError"]
        else None
    )
    status = Status.FAILED if error else Status.SUCCEEDED
    return Outcome(status, result, error, text=text[:MOST_TEXT], images=output.images)


def _says_the_same(text: str, structured: Any) -> bool:
    """Servers repeat structured content as text, and wrap a plain value in `result`."""
    with suppress(ValueError, RecursionError):
        return structured == {"result": text} or structured in (parsed := json.loads(text), {"result": parsed})
    return False
