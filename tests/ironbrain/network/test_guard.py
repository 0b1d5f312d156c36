import socket

import pytest

from ironbrain.catalog.errors import Refusal
from ironbrain.network import guard
from ironbrain.network.endpoints import Endpoint
from ironbrain.network.failures import named_failures
from outbox.demo.servers import free_port
from outbox.managed.addresses import read_url

pytestmark = pytest.mark.promise(12)


@pytest.fixture
def listen(stack):
    return lambda address="127.0.0.1": stack.enter_context(socket.create_server((address, 0)))


def was_reached(listener):
    listener.setblocking(False)
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.8.9.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254"),
        *("100.64.0.1", "100.127.255.254", "192.0.0.192", "168.63.129.16", "198.18.0.1", "224.0.0.1", "240.0.0.1"),
        *("::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff02::1", "::ffff:127.0.0.1", "::ffff:100.64.0.1"),
        *("::10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:7f00:1::", "2001::1"),
    ],
)
def test_private_addresses_are_not_permitted(settings, address):
    settings.PRIVATE_HOSTS = []
    assert not guard.is_permitted("mail.example.org", address)


@pytest.mark.parametrize("address", ["93.184.216.34", "100.128.0.1", "2a00:1450::1", "64:ff9b::93.184.216.34"])
def test_public_addresses_are_permitted(settings, address):
    settings.PRIVATE_HOSTS = []
    assert guard.is_permitted("mail.example.org", address)


@pytest.mark.parametrize(
    ("entry", "host", "address", "permitted"),
    [
        ("10.0.0.0/8", "mail.lan", "10.1.2.3", True),
        ("10.0.0.7/24", "mail.lan", "::ffff:10.0.0.9", True),
        ("10.0.0.0/8", "mail.lan", "192.168.0.1", False),
        ("10.0.0.1", "mail.lan", "10.0.0.2", False),
        ("fd00::/8", "mail.lan", "fd00::1", True),
        (" Mail.LAN", "mail.lan.", "192.168.0.1", True),
        ("mail.lan", "other.mail.lan", "192.168.0.1", False),
    ],
)
def test_the_operator_allows_names_and_networks(settings, entry, host, address, permitted):
    settings.PRIVATE_HOSTS = [entry]
    assert guard.is_permitted(host, address) is permitted


@pytest.mark.parametrize(
    ("entry", "host", "address"),
    [("mail.lan:993", "mail.lan", "10.0.0.1"), ("10.0.0.1:993", "10.0.0.1", "10.0.0.1"), ("[::1]:993", "::1", "::1")],
)
def test_an_entry_as_a_refusal_spells_it_opens_that_port_alone(settings, entry, host, address):
    settings.PRIVATE_HOSTS = [entry]
    assert [guard.is_permitted(host, address, port) for port in (993, 93, 22, None)] == [True, False, False, False]


@pytest.mark.parametrize("host", ["localhost", "models.lan", "10.0.0.1"])
def test_a_models_address_can_be_allowed_with_its_port(settings, host):
    settings.PRIVATE_HOSTS = [f"{host}:11434"]
    assert read_url(f"http://{host}:11434/v1", "") == f"http://{host}:11434/v1"
    with pytest.raises(Refusal):
        read_url(f"http://{host}:8080/v1", "")


def test_a_public_name_for_a_private_address_is_refused_and_the_setting_is_named(settings, outside, listen):
    settings.PRIVATE_HOSTS = []
    listener = listen()
    outside.lead("mail.example.test", 993, listener.getsockname())
    with pytest.raises(Refusal, match="IRONBRAIN_PRIVATE_HOSTS"), named_failures("mail.example.test"):
        guard.connect("mail.example.test", 993)
    assert not was_reached(listener)


def test_the_checked_address_is_the_one_dialled_though_the_answer_changes(outside, listen, monkeypatch):
    allowed, forbidden = listen(), listen("127.0.0.2")
    outside.lead("mail.example.test", 993, allowed.getsockname())

    def answer_once(*args, **options):
        answer = outside.getaddrinfo(*args, **options)
        outside.lead("mail.example.test", 993, forbidden.getsockname())
        return answer

    monkeypatch.setattr(socket, "getaddrinfo", answer_once)
    guard.connect("mail.example.test", 993).close()
    with pytest.raises(guard.PrivateAddress):
        guard.connect("mail.example.test", 993)
    assert was_reached(allowed)
    assert not was_reached(forbidden)


def test_forbidden_and_dead_addresses_are_passed_over(outside, listen):
    allowed, forbidden = listen(), listen("127.0.0.2")
    outside.lead("mail.example.test", 993, forbidden.getsockname(), free_port(), allowed.getsockname())
    with guard.connect("mail.example.test", 993) as sock:
        assert sock.getpeername() == allowed.getsockname()
    assert not was_reached(forbidden)


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        (" IMAPS://Mail.Example.ORG./ ", "imaps://mail.example.org:993"),
        ("imap://mail.example.org", "imap://mail.example.org:143"),
        ("imaps://mail.müller.de:1993", "imaps://mail.xn--mller-kva.de:1993"),
        ("imaps://[2001:DB8::1]", "imaps://[2001:db8::1]:993"),
    ],
)
def test_server_urls_are_read_as_typed(typed, canonical):
    assert Endpoint.parse(typed, "imap").url("imap") == canonical


@pytest.mark.parametrize(
    "typed",
    ["mail.example.org", "smtps://a.org", "imaps://u:p@a.org", "imaps://a.org:99999", "imaps://a b", "imaps://a..org"],
)
def test_other_server_urls_are_refused(typed):
    with pytest.raises(ValueError, match=r"Expected imaps|out of range|not a host name"):
        Endpoint.parse(typed, "imap")
