import datetime
import gzip
import socket
import ssl
import time

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.remote_fixtures import WebServer
from tools import http
from tools.http import addresses, transport

pytestmark = pytest.mark.usefixtures("network")

NOT_PUBLIC = [
    *("127.0.0.2", "0.0.0.0", "10.1.2.3", "172.16.0.9", "192.168.1.9", "169.254.7.7", "100.64.0.9"),
    *("192.0.0.200", "198.18.0.9", "224.0.0.9", "240.0.0.9", "::1", "::", "fe80::9", "fe80::9%1", "fc00::9"),
    *("fec0::9", "ff0e::9", "::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::", "2001::9"),
]


def allow(settings, *hosts, **more):
    settings.STEWARD = {"HTTP_ALLOWED_HOSTS": hosts, **more}


def refusal(*args, kind=http.HttpError, match=None, **kwargs):
    with pytest.raises(kind, match=match) as caught:
        http.request(*args, **kwargs)
    return caught.value


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_address_that_is_not_public_is_never_connected_to(network, address):
    network.names["api.test"] = [address]
    assert not refusal("GET", "http://api.test/", kind=http.AddressRefused).sent
    assert network.attempts == []


@pytest.mark.parametrize("address", ["44.1.2.3", "2a00::9", "64:ff9b::2c01:203"])
def test_a_public_address_passes_the_check(address):
    assert addresses.is_public(address)


def test_one_private_address_refuses_the_whole_host(network, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "192.0.2.1")
    network.names["api.test"] = ["192.0.2.1", "10.1.2.3"]
    refusal("GET", "http://api.test/", kind=http.AddressRefused)
    assert network.attempts == []


def test_loopback_is_refused_by_default(web_server):
    refusal("GET", web_server.url, kind=http.AddressRefused, match="HTTP_ALLOWED_HOSTS")
    assert web_server.received == []


@pytest.mark.parametrize(
    "url", ["ftp://api.test/", "/path", "http://me:pw@api.test/", "http://api.test:99999"]
)
def test_a_malformed_address_is_refused_before_any_lookup(network, url):
    refusal("GET", url, kind=http.AddressRefused)
    assert network.lookups == []


def test_it_connects_to_the_address_it_checked_after_one_lookup(settings, network, web_server):
    allow(settings, ".corp.test")
    network.names["api.corp.test"] = ["192.0.2.1", "127.0.0.1"]
    assert http.request("GET", f"http://api.corp.test:{web_server.port}/").json() == {"ok": True}
    assert network.lookups == ["api.corp.test"]
    assert network.attempts == ["192.0.2.1", "127.0.0.1"]
    assert web_server.received[0].headers["Host"] == f"api.corp.test:{web_server.port}"


def test_a_redirect_is_checked_like_the_first_request(settings, web_server, other_web_server):
    allow(settings, f"127.0.0.1:{web_server.port}")
    web_server.answer(status=302, headers={"Location": other_web_server.url})
    assert http.request("GET", web_server.url).status_code == 302
    assert refusal("GET", web_server.url, follow_redirects=True, kind=http.AddressRefused).sent
    assert other_web_server.received == []


def test_headers_follow_a_redirect_only_within_the_origin(allow_loopback, web_server, other_web_server):
    onward = {"/": "/moved", "/moved": other_web_server.url}
    web_server.behave = lambda handler: handler.send(status=307, headers={"Location": onward[handler.path]})
    http.request("GET", web_server.url, headers={"X-Key": "hush"}, follow_redirects=True)
    assert [request.headers["X-Key"] for request in web_server.received] == ["hush", "hush"]
    assert other_web_server.received[0].headers["X-Key"] is None


def test_a_redirect_loop_ends(allow_loopback, web_server):
    web_server.answer(status=302, headers={"Location": "/"})
    refusal("GET", web_server.url, follow_redirects=True, match="too many")


def test_proxy_variables_are_ignored(allow_loopback, monkeypatch, web_server, other_web_server):
    for name, value in {"http_proxy": other_web_server.url, "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    http.request("GET", web_server.url)
    assert (len(web_server.received), other_web_server.received) == (1, [])


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_slow_drip_is_cut_off(allow_loopback, web_server, start):
    def drip(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(b"x")
            time.sleep(0.02)

    web_server.behave = drip
    refusal("POST", web_server.url, timeout=0.4, match="in time")


def test_size_is_counted_after_decompression(settings, web_server):
    allow(settings, "127.0.0.1", HTTP_MAX_BYTES=5000)
    web_server.answer(gzip.compress(b"x" * 5000), headers={"Content-Encoding": "gzip"})
    assert http.request("GET", web_server.url).content == b"x" * 5000
    web_server.answer(gzip.compress(b"x" * 5001), headers={"Content-Encoding": "gzip"})
    refusal("GET", web_server.url, match="larger than 5000")


def test_an_error_says_whether_the_request_left(allow_loopback, web_server, closed_port):
    web_server.behave = lambda handler: None
    assert refusal("POST", web_server.url).sent
    assert not refusal("POST", f"http://127.0.0.1:{closed_port}").sent
    assert not refusal("POST", "http://unknown.test/", match="looked up").sent


def test_a_request_counts_as_sent_if_the_library_reports_nothing(allow_loopback, web_server, monkeypatch):
    async def silent(*_):
        pass

    monkeypatch.setattr("httpcore2._trace.Trace.atrace", silent)
    web_server.behave = lambda handler: None
    assert refusal("POST", web_server.url).sent


def test_a_deadline_during_the_handshake_is_not_counted_as_sent(allow_loopback):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        assert not refusal("POST", address, timeout=1, match="in time").sent


def test_a_bad_header_is_not_quoted(allow_loopback, web_server):
    assert "hush" not in str(refusal("GET", web_server.url, headers={"X-Key": "hush\r\nX: y"}))


def test_it_works_beside_a_running_event_loop(allow_loopback, web_server):
    async def inside():
        return http.request("GET", web_server.url)

    assert http.run(inside, 30).status_code == 200


def test_the_certificate_is_checked_against_the_name(settings, network, monkeypatch, tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=api.test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("api.test")]), critical=False)
    pem = serialization.Encoding.PEM
    file = tmp_path / "server.pem"
    file.write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    serving.load_cert_chain(file)
    trusting.load_verify_locations(file)
    allow(settings, ".test")
    network.names.update({"api.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]})
    with WebServer(serving) as server:
        refusal("GET", f"https://api.test:{server.port}/", match="certificate")
        monkeypatch.setattr(transport, "_tls", lambda: trusting)
        assert http.request("GET", f"https://api.test:{server.port}/").status_code == 200
        refusal("GET", f"https://other.test:{server.port}/", match="certificate")
        assert len(server.received) == 1
