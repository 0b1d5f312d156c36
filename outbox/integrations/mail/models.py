from typing import Any

from django.db import models
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.models import ConnectedAccount, Record
from ironbrain.accounts.providers.models import Grant
from ironbrain.network.endpoints import Endpoint
from ironbrain.prepared import Prepared


class MailAccount(ConnectedAccount):
    """A mailbox. It logs in with the password in `secret`, or by `oauth`."""

    address = models.CharField(_("email address"), max_length=254)
    username = models.CharField(_("user name"), max_length=254)
    smtp_username = models.CharField(max_length=254, blank=True, help_text="Empty: the same user name.")
    oauth = models.ForeignKey(Grant, models.RESTRICT, null=True, blank=True, related_name="mail_accounts")
    imap_url = models.CharField("IMAP", max_length=300, blank=True)
    smtp_url = models.CharField("SMTP", max_length=300, blank=True)
    imap_certificate = models.TextField(blank=True, help_text="PEM. If set, the only certificate that is trusted.")
    smtp_certificate = models.TextField(blank=True, help_text="PEM. If set, the only certificate that is trusted.")
    files_sent_copy = models.BooleanField(_("the provider files sent mail by itself"), default=False)
    folder_roles = models.JSONField(default=dict, blank=True, help_text="Role to folder name, where a person chose.")
    hidden_folders = models.JSONField(default=list, blank=True)
    archive_pattern = models.CharField(_("archive by date"), max_length=200, blank=True)

    def save(self, **options: Any) -> None:
        self.kind = "mail"
        self.features = [protocol for protocol, url in (("imap", self.imap_url), ("smtp", self.smtp_url)) if url]
        super().save(**options)

    @property
    def imap(self) -> Endpoint | None:
        return Endpoint.parse(self.imap_url, "imap", self.imap_certificate) if self.imap_url else None

    @property
    def smtp(self) -> Endpoint | None:
        return Endpoint.parse(self.smtp_url, "smtp", self.smtp_certificate) if self.smtp_url else None

    def hides(self, name: str, separator: str) -> bool:
        """Whether agents are kept out of a folder. Hiding one hides all below it."""
        path = name.split(separator) if separator else [name]
        lineage = {separator.join(path[:depth]) for depth in range(1, len(path) + 1)}
        if path[0].upper() == "INBOX":  # the one name that a server may spell in any case
            lineage.add("INBOX")
        return not lineage.isdisjoint(self.hidden_folders)

    def senders(self) -> list["Identity"]:
        """Who mail may be sent as, the default first."""
        return _identities_of(account=self.id) or [Identity(account=self, address=self.address, is_default=True)]


class Identity(Record):
    account = models.ForeignKey(MailAccount, models.CASCADE, related_name="identities")
    address = models.CharField(_("email address"), max_length=254)
    name = models.CharField(_("name"), max_length=100, blank=True)
    signature = models.TextField(_("signature"), max_length=2000, blank=True)
    is_default = models.BooleanField(_("default"), default=False)

    class Meta:
        verbose_name_plural = "identities"
        ordering = ("-is_default", "created_at")
        constraints = (
            models.UniqueConstraint("account", Lower("address"), name="one_identity_per_address"),
            models.UniqueConstraint(
                fields=["account"], condition=models.Q(is_default=True), name="one_default_identity"
            ),
        )

    def __str__(self) -> str:
        return self.address


_identities_of = Prepared(lambda account: Identity.objects.filter(account=account), account=models.UUIDField())
