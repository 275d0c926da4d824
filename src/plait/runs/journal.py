"""`journal.jsonl`: one record a line, only ever appended."""

import os
from pathlib import Path

import msgspec

from plait.engine.records import FORMAT, AnyRecord, Record
from plait.errors import PlaitError
from plait.files import sync_file

_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(AnyRecord)
_encoder = msgspec.json.Encoder()


class _Header(msgspec.Struct):
    format: int


def read_records(path: Path, start: int = 0) -> tuple[list[Record], int]:
    """The whole records after `start`, and where they end. A torn last line was never acted on."""
    with path.open("rb") as file:
        file.seek(start)
        lines = file.read().split(b"\n")[:-1]
    records: list[Record] = []
    for number, line in enumerate(lines, 1):
        try:
            if start == 0:
                _check_format(path, line)
            records.append(_decoder.decode(line))
        except msgspec.ValidationError as error:
            problem = f"{path}:{number} is not a record that this Plait knows ({error})"
            raise PlaitError(f"{problem}; if a newer Plait wrote it, upgrade") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            if number == len(lines) and start:
                break
            problem = f"{path}:{number} is damaged"
            raise PlaitError(
                f"{problem}; copy the file, then cut it off before that line"
            ) from None
        start += len(line) + 1
    return records, start


def _check_format(path: Path, line: bytes) -> None:
    if (found := msgspec.json.decode(line, type=_Header).format) > FORMAT:
        raise PlaitError(
            f"run {path.parent.name} was written by a newer Plait (format {found}; "
            f"this one reads {FORMAT}); upgrade Plait to open it"
        )


def encode_record(record: Record) -> bytes:
    return _encoder.encode(record) + b"\n"


class Appender:
    """Gathers lines, so that those that are ready together share a write and a sync."""

    def __init__(self, path: Path, length: int) -> None:
        """Whatever follows `length` is cut off."""
        self._path = path
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.ftruncate(self._descriptor, length)
        self._pending = bytearray()

    @property
    def pending(self) -> bytes:
        return bytes(self._pending)

    def add(self, line: bytes) -> None:
        self._pending += line

    def flush(self, *, sync: bool = False) -> None:
        try:
            while self._pending:
                del self._pending[: os.write(self._descriptor, self._pending)]
            if sync:
                sync_file(self._descriptor)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None

    def close(self) -> None:
        os.close(self._descriptor)
