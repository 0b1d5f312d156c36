from base64 import b64encode
from typing import Any

from django import template

from ironbrain.accounts.models import ConnectedAccount
from outbox.integrations.mail.index.models import AccountIndex, Folder
from outbox.integrations.mail.index.reading.results import Person

register = template.Library()


@register.inclusion_tag("mailindex/progress.html")
def sync_progress(account: ConnectedAccount) -> dict[str, Any]:
    folders = list(Folder.objects.filter(account_id=account.id, hidden=False))
    # A view holds the other folders' mail again, so it counts only while it is all that is left to do.
    plain = [folder for folder in folders if not folder.is_view]
    counted = plain if any(map(_is_behind, plain)) or not any(map(_is_behind, folders)) else folders
    total = sum(
        folder.total if folder.listed and not folder.is_view else max(folder.on_server, 0) for folder in counted
    )
    done = sum(max(folder.total - (0 if folder.is_view else folder.pending), 0) for folder in counted)
    return {
        "account": account,
        "index": AccountIndex.objects.filter(id=account.id).first(),
        "finished": bool(folders) and not any(map(_is_behind, folders)),
        "done": done,
        "total": total,
    }


def _is_behind(folder: Folder) -> bool:
    return bool(folder.pending) or not folder.listed


@register.filter
def data_url(image: tuple[str, bytes]) -> str:
    return f"data:{image[0]};base64,{b64encode(image[1]).decode()}"


@register.filter
def people(listed: Person | list[Person]) -> str:
    return ", ".join(f"{each.name} <{each.address}>" for each in (listed if isinstance(listed, list) else [listed]))
