"""TLS over another stream.

A model sends each piece as a record of its own, and a TLS socket gives out one record for each read. Here one
read of the socket brings all the records that have arrived.
"""

import contextlib
import ssl
from typing import Any

import httpcore2

RECORD_BYTES = 16_384  # the most that one holds
SLICE_BYTES = 4096  # a buffer keeps its greatest size for as long as its connection is open


class TlsStream(httpcore2.NetworkStream):
    def __init__(
        self, inner: httpcore2.NetworkStream, context: ssl.SSLContext, host: str | None, timeout: float | None
    ) -> None:
        self._inner, self._incoming, self._outgoing = inner, ssl.MemoryBIO(), ssl.MemoryBIO()
        try:
            self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
            self._shake_hands(timeout)
        except BaseException as error:
            inner.close()
            if isinstance(error, ssl.SSLError | httpcore2.TimeoutException):
                raise httpcore2.ConnectError(str(error)) from error
            raise

    def _shake_hands(self, timeout: float | None) -> None:
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                self._tls.do_handshake()
                return self._send(timeout)
            self._send(timeout)
            if not self._incoming.write(self._inner.read(SLICE_BYTES, timeout)):
                self._incoming.write_eof()

    def _send(self, timeout: float | None) -> None:
        self._inner.write(self._outgoing.read(), timeout)

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        records = self._decrypt(timeout)
        while not records and (data := self._inner.read(max_bytes, timeout)):
            for start in range(0, len(data), SLICE_BYTES):
                self._incoming.write(data[start : start + SLICE_BYTES])
                records += self._decrypt(timeout)
        return b"".join(records)

    def _decrypt(self, timeout: float | None) -> list[bytes]:
        records = []
        try:
            while self._incoming.pending:
                records.append(self._tls.read(RECORD_BYTES))
                if not records[-1]:  # the server has said goodbye
                    break
        except ssl.SSLWantReadError:
            self._send(timeout)  # the server may have asked for new keys
        return records

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer:
            self._tls.write(buffer)
            self._send(timeout)

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        """Through a proxy that is itself reached over TLS."""
        return TlsStream(self, ssl_context, server_hostname, timeout)

    def close(self) -> None:
        self._inner.close()

    def get_extra_info(self, info: str) -> Any:
        return self._tls if info == "ssl_object" else self._inner.get_extra_info(info)
