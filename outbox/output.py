"""Long text and pictures that an action produced. They are kept as blobs, and given out by `get_action` alone."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from ironbrain.accounts.access import Caller
from outbox import reads
from outbox.access import visible_actions
from outbox.content import keep_blobs, read_blob, sha256
from outbox.inspection.texts import flattened
from outbox.models import Action

SOURCE = "output"


def keep_output(action: Action, text: str, images: Sequence[tuple[str, bytes]]) -> dict[str, Any]:
    encoded = [text.encode()] if text else []
    keep_blobs(action, [*encoded, *(data for _, data in images)])
    return {"text": text and sha256(encoded[0]), "images": [[media_type, sha256(data)] for media_type, data in images]}


def output_text(action: Action) -> str:
    key = action.output.get("text")
    return read_blob(action, key).decode() if key else ""


def output_images(action: Action) -> list[tuple[str, bytes]]:
    return [(media_type, read_blob(action, key)) for media_type, key in action.output.get("images", ())]


def note_read(action: Action, text: str, result: Any, *, asked: Any) -> None:
    """Strangers may have written what comes back. An address that the agent itself `asked` about is not theirs."""
    if (agent := action.agent) and agent.membership:
        caller, parties = Caller(agent.membership, agent), reads.addresses_in(flattened(asked))
        reads.note_handed(caller, source=SOURCE, item=str(action.id), text=_whole(text, result), parties=parties)


def _glimpse(caller: Caller, item: str) -> reads.Glimpse | None:
    with suppress(ValueError, Action.DoesNotExist):
        action = visible_actions(caller).get(id=UUID(item))
        return reads.Glimpse(action.title, at=action.changed_at, text=_whole(output_text(action), action.result))
    return None


def _whole(text: str, result: Any) -> str:
    return f"{text}\n{flattened((result or {}).get('structuredContent'), 'result')}"


reads.SOURCES[SOURCE] = _glimpse
