import json
from typing import Any

from django import template

from ironbrain.accounts.access import memberships_of
from ironbrain.accounts.models import ConnectedAccount, Share
from ironbrain.accounts.pages.forms import ShareForm

register = template.Library()
register.simple_tag(memberships_of)
register.filter("json", lambda value: json.dumps(value))
register.filter("lines", lambda values: "\n".join(values))


@register.inclusion_tag("accounts/account_access.html")
def account_access(account: ConnectedAccount) -> dict[str, Any]:
    """Sharing and removal, for the foot of an account's own page."""
    shares = account.shares.select_related("membership__person").order_by("membership__person__email")
    form = ShareForm(account)
    unshared = form.members.exclude(shares__account=account)
    form.fields["member"].queryset = unshared  # type: ignore[attr-defined]
    return {"account": account, "shares": shares, "form": form if unshared else None, "approver": Share.Level.APPROVER}
