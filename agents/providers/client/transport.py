"""One HTTP exchange with a model server, as raw bytes."""

import contextlib
import functools
import re
import ssl
import time
from collections.abc import Iterator
from typing import Any

import httpx2
import openai

from agents.providers.abort import Abort
from agents.providers.client import pool, sdk
from agents.providers.client.sockets import Limits, current_limits
from agents.providers.errors import ProviderError, no_usable_key
from agents.providers.kinds import KINDS, get_kind
from agents.providers.messages import Endpoint
from agents.providers.replies.pace import Pace

CONNECT_SECONDS = 10
MAX_REPLY_BYTES = 64_000_000  # a stream spends some 300 bytes on each token


class Exchange:
    """Sends `body`, or without one asks for the models. Use it as a context manager, and read `chunks`."""

    def __init__(
        self, endpoint: Endpoint, body: dict[str, Any] | None, abort: Abort, wire: Any = None
    ) -> None:
        """`wire` stands in for the kind's own, with a `PATH` and a `send`."""
        self._endpoint, self._body = endpoint, body
        self._wire = wire or get_kind(endpoint.kind).wire
        self._root, shown = _address(endpoint.kind, endpoint.base_url)
        self.address = f"{shown}/{'models' if body is None else self._wire.PATH}"
        self._headers = sdk.headers_for(endpoint)
        self._limits = Limits(abort, time.monotonic() + endpoint.timeout)
        self._held = contextlib.ExitStack()
        self._answered = False
        self.headers = httpx2.Headers()  # the reply's, once reading has begun
        self.chunks = self._read()

    def __enter__(self) -> "Exchange":
        self._http = self._held.enter_context(pool.borrow())
        self._held.callback(current_limits.reset, current_limits.set(self._limits))
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def keep(self, pace: Pace) -> None:
        """It is asked before each read, once all that was read has been given out."""
        self._limits.before_read, self._limits.before_wait = pace.before_read, pace.step_aside

    def drain(self) -> None:
        """Read the end of a finished reply if it comes soon, so that its connection can serve again."""
        self._limits.deadline = min(self._limits.deadline, time.monotonic() + 0.1)
        with contextlib.suppress(ProviderError):
            for _ in self.chunks:
                pass

    def _send(self) -> contextlib.AbstractContextManager[Any]:
        endpoint = self._endpoint
        client = sdk.client_for(self._http, endpoint.kind, self._root)
        silence = endpoint.read_timeout if endpoint.stream else endpoint.timeout
        timeout = httpx2.Timeout(silence, connect=CONNECT_SECONDS)
        if self._body is None:
            return client.models.with_streaming_response.list(
                extra_headers=self._headers, extra_query=get_kind(endpoint.kind).list_query, timeout=timeout
            )
        return self._wire.send(client, self._body, self._headers, timeout)

    def _read(self) -> Iterator[bytes]:
        size = 0
        try:
            response = self._held.enter_context(self._send())
            self._answered, self.headers = True, response.headers
            for chunk in response.iter_bytes():
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise ProviderError("reply_too_large", f"The reply exceeds {MAX_REPLY_BYTES} bytes.")
                yield chunk
        except (httpx2.HTTPError, ssl.SSLError, openai.APIConnectionError) as error:
            self._limits.abort.check()
            wrapped = error.__cause__ if isinstance(error, openai.APIConnectionError) else None
            raise self._explain(wrapped or error) from None
        except openai.OpenAIError as error:  # it sends nothing if an identity gives it no credentials
            raise no_usable_key(str(error)) from None

    def _explain(self, error: BaseException) -> ProviderError:
        detail = f"{type(error).__name__}: {error}"
        if isinstance(error, httpx2.ReadTimeout | httpx2.WriteTimeout):
            return ProviderError("provider_timeout", detail)
        if re.search("CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE", detail):
            return ProviderError("bad_base_url", detail)
        return ProviderError("stream_cut" if self._answered else "provider_unreachable", detail)


@functools.lru_cache(64)
def _address(kind_name: str, base_url: str) -> tuple[httpx2.URL, str]:
    """The URL that operations are below, and as much of it as an error may show."""
    kind = get_kind(kind_name)
    with contextlib.suppress(httpx2.InvalidURL, ValueError):
        base = httpx2.URL(base_url.strip() or kind.base_url)
        if base.scheme in ("http", "https") and base.host and (base.port or 0) < 65_536:
            # People often paste the address of the operation itself.
            operations = "|".join(re.escape(other.wire.PATH) for other in KINDS.values())
            root = re.sub(f"/({operations})$", "", base.path.rstrip("/")) or kind.base_path
            url = base.copy_with(path=root or "/", fragment=None)
            return url, str(url.copy_with(userinfo=b"", query=None)).rstrip("/")
    raise ProviderError("bad_base_url", "The base URL is missing, or is not an http:// or https:// address.")
