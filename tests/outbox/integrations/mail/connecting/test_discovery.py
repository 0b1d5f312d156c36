import pytest

from ironbrain.accounts.providers.presets import PRESETS
from ironbrain.network.endpoints import Endpoint
from outbox.integrations.mail.connecting.discovery import Servers, discover
from tests.outbox.integrations.mail.connecting.forms import CONNECT, text_of

ADDRESS = "robin@example.test"
PATH = "/mail/config-v1.1.xml"


def autoconfig(*servers):
    entries = "".join(
        f'<{tag} type="{kind}"><hostname>{host}</hostname><port>{port}</port><socketType>{security}</socketType>'
        f"<username>{login}</username></{tag}>"
        for kind, host, port, security, login in servers
        for tag in ["outgoingServer" if kind == "smtp" else "incomingServer"]
    )
    return 200, {}, f"<clientConfig><emailProvider>{entries}</emailProvider></clientConfig>".encode()


def test_a_known_domain_needs_no_lookup(outside):
    found = discover("robin@icloud.com")
    assert found == Servers(
        "preset", "imaps://imap.mail.me.com:993", "smtp://smtp.mail.me.com:587", "robin", "robin@icloud.com"
    )
    assert not outside.asked


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_each_preset_is_well_formed_and_can_be_found(outside, preset):
    assert Endpoint.parse(preset.imap_url, "imap").url("imap") == preset.imap_url
    assert Endpoint.parse(preset.smtp_url, "smtp").url("smtp") == preset.smtp_url
    found = [discover(f"robin@{domain}") for domain in preset.domains.split()]
    for domain in preset.exchangers.split():
        outside.publish("example.test", "MX", f"10 MX1.{domain}.")
        found.append(discover(ADDRESS))
    assert {servers.preset.key for servers in found} == {preset.key}


@pytest.mark.parametrize(
    ("host", "path"), [("autoconfig.example.test", PATH), ("example.test", f"/.well-known/autoconfig{PATH}")]
)
def test_autoconfig_gives_the_best_encrypted_servers(outside, host, path):
    outside.publish("_imaps._tcp.example.test", "SRV", "0 1 993 srv.example.test.")
    outside.web(host).routes[path] = autoconfig(
        ("pop3", "pop.example.test", 995, "SSL", ""),
        ("imap", "imap.example.test", 143, "STARTTLS", ""),
        ("imap", " Mail.%EMAILDOMAIN% ", 993, "SSL", "%EMAILLOCALPART%"),
        ("smtp", "open.example.test", 25, "plain", ""),
        ("smtp", "mail.example.test", 587, "STARTTLS", "%EMAILADDRESS%"),
    )
    expected = Servers("autoconfig", "imaps://mail.example.test:993", "smtp://mail.example.test:587", "robin", ADDRESS)
    assert discover(ADDRESS) == expected


@pytest.mark.parametrize(
    "answer",
    [
        (200, {}, b"<html>Parked<br></html>"),
        (200, {}, b'<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>'),
        (200, {}, b'<?xml version="1.0" encoding="nonsense"?><a/>'),
        (302, {"Location": "http://autoconfig.example.test/"}, b""),
        autoconfig(("imap", "user@host.example.test", 993, "SSL", ""), ("smtp", "mail.example.test", "x", "SSL", "")),
    ],
)
def test_srv_records_serve_when_autoconfig_is_of_no_use(outside, answer):
    outside.web("autoconfig.example.test").routes[PATH] = answer
    outside.publish("_imaps._tcp.example.test", "SRV", "20 1 993 spare.example.test.", "10 1 993 imap.example.test.")
    outside.publish("_submissions._tcp.example.test", "SRV", "0 0 0 .")
    outside.publish("_submission._tcp.example.test", "SRV", "0 1 587 smtp.example.test.")
    assert discover(ADDRESS) == Servers("srv", "imaps://imap.example.test:993", "smtp://smtp.example.test:587", ADDRESS)


@pytest.mark.promise(12)
def test_autoconfig_is_not_fetched_from_a_private_address(outside):
    inside = outside.web("autoconfig.example.test", address="127.0.0.2")
    assert (discover(ADDRESS), inside.requests) == (None, [])


def test_a_look_alike_exchanger_is_no_provider(outside):
    outside.publish("example.test", "MX", "10 mx.notgoogle.com.")
    assert discover(ADDRESS) is None


def test_the_hosts_are_shown_before_a_password_is_asked_for(owner, outside):
    outside.publish("_imaps._tcp.example.test", "SRV", "0 1 993 imap.stranger.test.")
    outside.publish("_submissions._tcp.example.test", "SRV", "0 1 465 smtp.gmail.com.")
    assert 'type="password"' not in owner.browser().get(CONNECT).text
    text = text_of(owner.browser().post(CONNECT, {"address": "Robin <robin@EXAMPLE.test>"}))
    assert "Your password will go to imap.stranger.test, smtp.gmail.com, outside your own domain" in text
    assert "is at Google" not in text
    assert "imap.stranger.test" not in outside.asked


@pytest.mark.parametrize(
    ("form", "said", "asks_for_password"),
    [
        ({"address": "robin@gmail.com"}, "only an app password", True),
        ({"address": "robin@gmx.de"}, "Switch IMAP on", True),
        ({"address": ADDRESS, "provider": "fastmail"}, "imap.fastmail.com", True),
        ({"address": ADDRESS}, "does not say where its servers are", True),
        ({"address": "robin@hotmail.com"}, "IRONBRAIN_MICROSOFT_CLIENT_ID", False),
        ({"address": "robin"}, "is not an email address", False),
    ],
)
def test_the_form_says_what_a_provider_needs(owner, form, said, asks_for_password):
    text = text_of(owner.browser().post(CONNECT, form))
    assert said in text
    assert ('type="password"' in text) is asks_for_password
