from django.db import models

from ironbrain.accounts.models import ConnectedAccount

KIND = "board"


class Board(ConnectedAccount):
    """Its token is the account's `secret`."""

    url = models.URLField(max_length=2000)
