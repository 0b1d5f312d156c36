from oauth2_provider.models import clear_expired

from ironbrain.accounts.oauth.clients import prune_clients
from ironbrain.celery import every


@every(3600)
def tidy_oauth() -> None:
    clear_expired()
    prune_clients()
