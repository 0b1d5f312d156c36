import json
from typing import Any

from django import template
from django.http import HttpRequest

from ironbrain.accounts.access import ORGANIZATION_SESSION_KEY
from ironbrain.accounts.models import ConnectedAccount, Membership, Share
from ironbrain.accounts.pages.forms import ShareForm

register = template.Library()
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


@register.simple_tag
def memberships_of(request: HttpRequest) -> list[Membership]:
    """The signed-in person's, the current one first."""
    memberships = Membership.objects.filter(person=request.user.pk).select_related("organization")
    chosen = request.session.get(ORGANIZATION_SESSION_KEY)
    return sorted(memberships, key=lambda each: (str(each.organization_id) != chosen, each.created_at))
