"""Downloading one file over HTTP. A busy server is asked again, and a cut transfer goes on."""

import time
from http import HTTPStatus
from typing import BinaryIO

import requests
from requests.exceptions import ChunkedEncodingError
from urllib3.exceptions import MaxRetryError

from gfnn_fast._support.progress import Advance, portion

_PAUSES = (1, 3, 9, 27)  # Seconds to wait before each further attempt.
_TIMEOUT_SECONDS = 30
_BLOCK_BYTES = 1 << 16
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)  # With these, a later attempt may succeed.
_BROKEN_TRANSFER = (requests.ConnectionError, requests.Timeout, ChunkedEncodingError)


def transfer(address: str, file: BinaryIO, advance: Advance) -> None:
    """Write the file at `address`, or raise an OSError that says what the server answered."""
    download, pauses = _Download(address, file), iter(_PAUSES)
    with portion(advance, 1) as report:
        while True:
            before = download.kept_bytes
            try:
                return download.attempt(report)
            except requests.RequestException as error:
                if download.kept_bytes > before:  # A transfer that gets further is not given up.
                    pauses = iter(_PAUSES)
                pause = next(pauses, None)
                if pause is None or not download.may_succeed_after(error):
                    raise OSError(_cause(error)) from error
                time.sleep(pause)


class _Download:
    def __init__(self, address: str, file: BinaryIO) -> None:
        self._address, self._file = address, file
        self._was_answered = False
        self._version: str | None = None  # The server's mark of the file that is partly written.
        self._size = 0  # The length of the whole file, if the server has named it.
        self.kept_bytes = 0  # The most that has been written where a later attempt can go on.

    def attempt(self, report: Advance) -> None:
        # Ranges count the bytes as they are sent, so those must be the file's own.
        headers = {"Accept-Encoding": "identity"}
        if self._version:
            # If the file has changed meanwhile, the server sends it whole (RFC 9110, 13.1.5).
            headers |= {"Range": f"bytes={self._file.tell()}-", "If-Range": self._version}
        with requests.get(
            self._address, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS
        ) as response:
            self._was_answered = True
            response.raise_for_status()
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise OSError("the server sent a web page, not data")
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                self._file.seek(0)
                self._file.truncate()
                self._version = _version_of(response)
                length = response.headers.get("Content-Length", "")
                self._size = int(length) if length.isdecimal() else 0
            for block in response.iter_content(_BLOCK_BYTES):
                self._file.write(block)
                if self._version:
                    self.kept_bytes = max(self.kept_bytes, self._file.tell())
                report(self._file.tell() / self._size if self._size else 0)
        # A server may answer with only a part of the range that was asked for.
        if response.status_code == HTTPStatus.PARTIAL_CONTENT and self._file.tell() < self._size:
            raise ChunkedEncodingError

    def may_succeed_after(self, error: requests.RequestException) -> bool:
        """A machine without a network is told so at once, and not after every pause."""
        if isinstance(error, requests.HTTPError) and error.response is not None:
            return error.response.status_code in _PASSING_STATUSES
        is_unreachable = not self._was_answered and _failed_connection(error) is not None
        return isinstance(error, _BROKEN_TRANSFER) and not is_unreachable


def _version_of(response: requests.Response) -> str | None:
    """If-Range may not hold a weak tag, which is one that starts with W/."""
    tag = response.headers.get("ETag", "W/")
    return response.headers.get("Last-Modified") if tag.startswith("W/") else tag


def _failed_connection(error: requests.RequestException) -> Exception | None:
    """Why no connection could be made at all, if that is what went wrong."""
    return next((one.reason for one in error.args if isinstance(one, MaxRetryError)), None)


def _cause(error: requests.RequestException) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, ChunkedEncodingError):
        return "the connection was cut"
    return f"the connection failed: {_failed_connection(error) or error}"
