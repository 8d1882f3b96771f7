"""Celery and redis-py spell some addresses differently, and only redis-py checks certificates unasked.

These take either spelling. They raise `ValueError`, whose text never holds the address or its password.
"""

from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

import redis

EXPECTED = "an address like redis://HOST:6379/0, rediss://HOST:6379/0 or redis+socket:///PATH"
SOCKET_SCHEMES = ("redis+socket", "unix")
REMEDIES = {
    "sentinel": "Sentinel is not supported: name the primary, or a proxy that follows it",
    **dict.fromkeys(
        ["amqp", "amqps", "pyamqp", "sqs"],
        "Live text needs Redis. In your own project, CELERY_BROKER_URL may name another broker",
    ),
}


def expected(url: str) -> str:
    """What to tell someone whose address was refused."""
    return ". ".join(filter(None, [EXPECTED, REMEDIES.get(url.partition(":")[0].lower())]))


def for_client(url: str) -> str:
    parts, options = _read(url)
    address = _write("unix" if parts.scheme in SOCKET_SCHEMES else parts.scheme, parts, options)
    try:
        redis.ConnectionPool.from_url(address).make_connection()  # which does not connect yet
    except (TypeError, redis.RedisError):
        raise ValueError("It has an option that Redis does not know.") from None
    return address


def for_celery(url: str) -> str:
    for_client(url)
    parts, options = _read(url)
    if "db" in options:
        options["virtual_host"] = options.pop("db")
    return _write("redis+socket" if parts.scheme in SOCKET_SCHEMES else parts.scheme, parts, options)


def _read(url: str) -> tuple[SplitResult, dict[str, str]]:
    parts = urlsplit(url)
    on_network = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
    if not (on_network or (parts.scheme in SOCKET_SCHEMES and parts.path)):
        raise ValueError("It does not name a Redis server.")
    options = {"db" if name == "virtual_host" else name: value for name, value in parse_qsl(parts.query)}
    if parts.scheme == "rediss":
        options["ssl_cert_reqs"] = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    return parts, options


def _write(scheme: str, parts: SplitResult, options: dict[str, str]) -> str:
    return f"{scheme}://{parts.netloc}{parts.path}{'?' if options else ''}{urlencode(options)}"
