import pytest

from tests.ironbrain.accounts.providers.local_provider import provider  # noqa: F401
from tests.ironbrain.network.outside import outside  # noqa: F401
from tests.outbox.examples import connect_mail


@pytest.fixture
def account(owner, imap, imap_proxy, smtp):
    return connect_mail(
        owner=owner.person,
        organization=owner.organization,
        address=imap.address,
        password=imap.password,
        imap_url=imap_proxy.url,
        smtp_url=smtp.url,
    )
