"""The guard checks each connection, and not only the first one, when an account is saved."""

import pytest

from tests.outbox.examples import MAIL, connect_mail

pytestmark = pytest.mark.promise(12)


def test_a_saved_mail_account_is_not_reached_once_the_operators_leave_ends(owner, imap, imap_proxy, smtp, settings):
    login = {"address": imap.address, "password": imap.password, "imap_url": imap_proxy.url, "smtp_url": smtp.url}
    connect_mail(owner=owner.person, organization=owner.organization, check=False, **login)
    agent, settings.PRIVATE_HOSTS = owner.agent(), []

    sent = owner.carry_out(agent.call("enqueue_send_email", **MAIL))
    saved = owner.carry_out(agent.call("enqueue_save_draft", **MAIL))

    assert (imap_proxy.connections, smtp.connections) == (0, 0)
    for action in (sent, saved):
        assert "IRONBRAIN_PRIVATE_HOSTS" in action.error["message"] + action.error["hint"]
