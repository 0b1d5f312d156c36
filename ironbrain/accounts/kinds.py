"""The kinds of account that can be connected. An integration registers its own in `AppConfig.ready`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True, kw_only=True)
class AccountKind:
    name: str
    """`ConnectedAccount.kind`, and the scope that reads such accounts."""
    label: StrOrPromise
    description: StrOrPromise
    read_label: StrOrPromise
    """What the settings page calls reading it, such as "Read mail"."""
    connect_url: str
    """The name of the page that connects one."""
    detail_url: str
    """The name of an account's page, which takes its id."""
    icon: str = ""
    """In icons.svg, if it is not the name."""
    checkup: str = ""
    """The dotted path of a function that tries an account read-only, and yields (area, passed), for `doctor`."""


ACCOUNT_KINDS: dict[str, AccountKind] = {}


def register_account_kind(kind: AccountKind) -> None:
    ACCOUNT_KINDS[kind.name] = kind
