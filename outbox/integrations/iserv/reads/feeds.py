"""JSON that is passed on much as it comes."""

from typing import Any

from ..wire.answers import Json, picked, shaped
from . import generic
from .call import Call, Found


def read_object(call: Call[Any]) -> Found:
    return Found({"data": call.json(Json)})


def read_array(call: Call[Any]) -> Found:
    return Found(items=call.json(list[Json]))


def read_quota(call: Call[Any]) -> Found:
    document = call.page()
    for usage in filter(None, document.embedded("script#user-diskusage-data")):
        entries = shaped(usage, list[Json])
        return Found(items=[picked(entry, ("label", "size", "sizeHuman")) or entry for entry in entries])
    return generic.extract(document, unexpected=True)
