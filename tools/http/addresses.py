"""Which addresses may be reached."""

import ipaddress
import re
import socket
from typing import Any

import httpx2
from django.core.exceptions import ValidationError
from django.http.request import validate_host
from django.utils.translation import gettext as _

from tools.conf import conf
from tools.http.errors import AddressRefused, HttpError

_LOCAL_DOMAINS = (".localhost", ".local", ".internal", ".home.arpa")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
# Some Python versions call these global: protocol assignments, tunnels to IPv4, Azure's host agent.
_NOT_PUBLIC = [
    ipaddress.ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16")
]


def check_url(url: str | httpx2.URL) -> httpx2.URL:
    """Check the form of an address, without any lookup. Raises `AddressRefused`."""
    try:
        parsed = httpx2.URL(url)
        valid = (
            parsed.scheme in ("http", "https")
            and re.fullmatch(rb"[\w.:-]+", parsed.raw_host)
            and 0 <= (parsed.port or 0) < 65536
        )
    except (httpx2.InvalidURL, ValueError):
        valid = False
    if not valid:
        raise AddressRefused(_("The address must be a full http:// or https:// URL."))
    if parsed.userinfo:
        raise AddressRefused(_("The address must not contain a user name or password."))
    return parsed


def validate_url(url: str) -> None:
    """`check_url` for a model's field."""
    try:
        check_url(url)
    except AddressRefused as error:
        raise ValidationError(str(error)) from None


def refuse_private_url(row: Any) -> None:
    """For a model's `clean`: refuse a new `url` that is plainly not public, so that nobody waits for it.

    Nothing is looked up, as a name may not exist yet, or mean something else to the workers. An address that
    is stored already passes, so that its row can still be edited and switched off.
    """
    try:
        host, port = _host_and_port(check_url(row.url or ""))
    except AddressRefused:
        return  # the field's validator reports it
    is_forbidden = _is_plainly_private(host) and not _is_allowed(host, port)
    if is_forbidden and not type(row)._base_manager.filter(pk=row.pk, url=row.url).exists():
        raise ValidationError({"url": str(_not_public())})


def check_secure_url(url: str) -> None:
    """For an address that is given tokens or passwords. Nothing is looked up. Raises `AddressRefused`."""
    parsed = check_url(url)
    host, port = _host_and_port(parsed)
    if _is_allowed(host, port):
        return
    if _is_plainly_private(host):
        raise _not_public()
    if parsed.scheme != "https":
        raise AddressRefused(_("Signing in needs an https:// address."))


def is_within(url: str, base: str) -> bool:
    """Whether `url` is `base`, or lies below its path."""
    try:
        inner, outer = check_url(url), check_url(base)
    except AddressRefused:
        return False
    is_below = f"{inner.path}/".startswith(f"{outer.path.rstrip('/')}/")
    return inner.origin == outer.origin and is_below and ".." not in inner.path.split("/")


def resolve(host: str, port: int) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


def permitted_addresses(url: httpx2.URL) -> list[str]:
    """Look the host up once. One address that is not public refuses them all."""
    host, port = _host_and_port(url)
    try:
        addresses = list(dict.fromkeys(resolve(host, port)))
    except (OSError, UnicodeError):
        raise HttpError(_("The server's name could not be looked up.")) from None
    if not _is_allowed(host, port) and not all(map(is_public, addresses)):
        raise _not_public()
    return addresses


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if address in _NAT64:  # how an IPv6-only network reaches IPv4 servers
        address = ipaddress.IPv4Address(address.packed[-4:])
    if address.version == 6 and address not in _GLOBAL_UNICAST:  # IPv4-mapped forms among them
        return False
    return address.is_global and not address.is_multicast and not any(address in n for n in _NOT_PUBLIC)


def _host_and_port(url: httpx2.URL) -> tuple[str, int]:
    return url.raw_host.decode("ascii"), url.port or (443 if url.scheme == "https" else 80)


def _is_plainly_private(host: str) -> bool:
    name = host.removesuffix(".")
    try:  # `inet_aton` also reads forms such as 127.1, as a lookup would
        return not is_public(name if ":" in name else socket.inet_ntoa(socket.inet_aton(name)))
    except (OSError, ValueError):
        return "." not in name or name.endswith(_LOCAL_DOMAINS)


def _not_public() -> AddressRefused:
    return AddressRefused(
        _("The server is not on the public internet, and STEWARD['HTTP_ALLOWED_HOSTS'] does not list it.")
    )


def _is_allowed(host: str, port: int) -> bool:
    name = f"[{host}]" if ":" in host else host.removesuffix(".")
    return any(validate_host(form, conf.HTTP_ALLOWED_HOSTS) for form in (name, f"{name}:{port}"))
