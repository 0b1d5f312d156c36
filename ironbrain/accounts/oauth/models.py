from django.db import models

from ironbrain.accounts.models import Agent, Record


class Authorization(Record):
    """One sign-in of a client as an agent. Its id is the family of all refresh tokens that descend from it."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="authorizations")
    client_id = models.CharField(max_length=255, db_index=True)
    code_hash = models.CharField(max_length=64, unique=True)
    resource = models.TextField()
    redirect_uri = models.TextField()

    def __str__(self) -> str:
        return str(self.agent)
