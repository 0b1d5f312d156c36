import asyncio
import gzip
import itertools
import time

import pytest
import trustme

from ironbrain.catalog.errors import Refusal
from ironbrain.network.async_http import async_http_client
from ironbrain.network.failures import named_failures
from ironbrain.network.http import http_client
from tests.ironbrain.network.outside import server_context


def get_sync(url, **options):
    with named_failures("the source"), http_client(follow_redirects=True, **options) as http:
        return http.get(url)


async def _get_async(url, auth=None, max_bytes=1_000_000, **options):
    async with async_http_client(follow_redirects=True, auth=auth, max_bytes=max_bytes, **options) as http:
        return await http.get(url)


def get_async(url, **options):
    with named_failures("the source"):
        return asyncio.run(_get_async(url, **options))


@pytest.fixture(params=[get_sync, get_async])
def get(request):
    return request.param


@pytest.fixture
def site(outside):
    site = outside.web("site.example.test")
    site.routes["/"] = (200, {}, b"hello")
    return site


def test_a_compressed_answer_is_read_after_a_redirect(get, site):
    site.routes["/old"] = (302, {"Location": "/new"}, b"")
    site.routes["/new"] = (200, {"Content-Encoding": "gzip"}, gzip.compress("Grüße".encode()))
    assert get("https://site.example.test/old").text == "Grüße"


@pytest.mark.promise(12)
def test_a_redirect_cannot_lead_to_a_private_address(get, outside, site):
    inside = outside.web(address="127.0.0.2")
    site.routes["/"] = (302, {"Location": inside.url}, b"")
    with pytest.raises(Refusal, match="IRONBRAIN_PRIVATE_HOSTS"):
        get(site.url)
    assert not inside.requests


@pytest.mark.promise(4)
def test_plain_http_is_used_only_when_asked_for(get, outside, site):
    plain = outside.web(secure=False)
    site.routes["/"] = (302, {"Location": plain.url}, b"")
    with pytest.raises(Refusal, match="without encryption"):
        get(site.url, auth=("robin", "secret"))
    assert not plain.requests
    assert get(site.url, allow_http=True).status_code == 404


@pytest.mark.promise(12)
def test_proxies_and_netrc_of_the_environment_are_ignored(get, outside, site, monkeypatch, tmp_path):
    proxy = outside.web(secure=False)
    (tmp_path / "netrc").write_text("default login operator password secret")
    for name, value in {"HTTPS_PROXY": proxy.url, "NO_PROXY": "", "no_proxy": "", "NETRC": tmp_path / "netrc"}.items():
        monkeypatch.setenv(name, str(value))
    assert get("https://site.example.test/").text == "hello"
    assert "Authorization" not in site.requests[0].headers


@pytest.mark.parametrize(
    "answer",
    [
        (200, {}, b"x" * 1001),
        (200, {}, itertools.repeat(b"x" * 100)),
        (200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 100_000)),
    ],
    ids=["declared", "endless", "compressed"],
)
def test_an_answer_over_the_limit_is_refused(get, site, answer):
    site.routes["/"] = answer
    with pytest.raises(Refusal, match="limit of 1,000 bytes") as refused:
        get(site.url, max_bytes=1000)
    assert refused.value.code == "too_large"


def test_a_dripping_answer_cannot_outlast_the_timeout(site):
    site.routes["/"] = (200, {}, (time.sleep(0.02) or b"x" for _ in itertools.count()))
    with pytest.raises(Refusal, match="did not answer in time"):
        get_sync(site.url, timeout=0.3)


@pytest.mark.promise(4)
@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [("other.test", {}, "for another name"), ("site.example.test", {"authority": trustme.CA()}, "not trusted")],
)
def test_a_wrong_certificate_gets_no_request(get, site, name, options, cause):
    site.context = server_context(name, **options)
    with pytest.raises(Refusal, match=cause):
        get("https://site.example.test/", auth=("robin", "secret"))
    assert not site.requests


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://unknown.example.test/private-key", "could not be found"),
        ("https://site.example.test/loop?private-key", "redirects too many times"),
        ("file:///private-key", "not a valid web address"),
        ("https://site.example.test:port/private-key", "not a valid web address"),
    ],
)
def test_a_failure_names_its_cause_and_not_the_url(get, site, url, cause):
    site.routes["/loop"] = (302, {"Location": "/loop"}, b"")
    with pytest.raises(Refusal, match=cause) as refused:
        get(url)
    assert "private-key" not in str(refused.value)
