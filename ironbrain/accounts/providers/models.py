from typing import Any, cast
from uuid import UUID

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from ironbrain.accounts.models import ConnectedAccount, Person, Record
from ironbrain.accounts.providers.clients import PROVIDERS, ConsentEnded, Tokens
from ironbrain.accounts.sharing import passed_on


class Consent(Record):
    """OAuth tokens that `tokens.access_token` keeps fresh."""

    sealed_refresh_token = models.TextField(blank=True, editable=False, help_text="Empty: the consent has ended.")
    sealed_access_token = models.TextField(blank=True, editable=False)
    expires_at = models.DateTimeField(help_text="When the access token has to be refreshed.")
    refreshing_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    def request_tokens(self, **form: str) -> Tokens:
        """Asks the token endpoint. Raises ConsentEnded if only signing in again helps."""
        raise NotImplementedError

    def ended(self) -> ConsentEnded:
        raise NotImplementedError

    def accounts(self) -> list[ConnectedAccount]:
        raise NotImplementedError


class Grant(Consent):
    """A person's consent at Google or Microsoft. The mail and calendar accounts of that address share it."""

    owner = models.ForeignKey(Person, models.CASCADE, related_name="+")
    provider = models.CharField(max_length=20)
    address = models.CharField(max_length=254)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["owner", "provider", "address"], name="one_grant_per_address"),)

    def __str__(self) -> str:
        return f"{self.address} at {self.provider}"

    def request_tokens(self, **form: str) -> Tokens:
        return PROVIDERS[self.provider].request_tokens(**form)

    def ended(self) -> ConsentEnded:
        return PROVIDERS[self.provider].consent_ended()

    def accounts(self) -> list[ConnectedAccount]:
        """The accounts, of whichever integration, that point here."""
        return [
            cast(ConnectedAccount, account)
            for relation in self._meta.related_objects
            for account in relation.field.model._default_manager.filter(**{relation.field.name: self})
        ]


def discard_unused_grants(owner_id: UUID) -> None:
    for grant in Grant.objects.filter(owner_id=owner_id):
        if not grant.accounts():
            grant.delete()


@receiver(post_delete, sender=ConnectedAccount)
def _tokens_go_with_the_last_account(instance: ConnectedAccount, **_: Any) -> None:
    discard_unused_grants(instance.owner_id)


@receiver(passed_on)
def _tokens_follow_the_account(account: ConnectedAccount, previous_owner_id: UUID, **_: Any) -> None:
    """As a copy, because the previous owner's other accounts may use the same consent."""
    for relation in Grant._meta.related_objects:
        link = relation.field.name
        rows = relation.field.model._default_manager.filter(pk=account.pk)
        for grant in Grant.objects.filter(id__in=rows.values(link)):
            tokens = {
                name: getattr(grant, name) for name in ("sealed_refresh_token", "sealed_access_token", "expires_at")
            }
            place = {"owner_id": account.owner_id, "provider": grant.provider, "address": grant.address}
            rows.update(**{link: Grant.objects.get_or_create(**place, defaults=tokens)[0]})
    discard_unused_grants(previous_owner_id)
