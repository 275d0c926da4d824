"""How a job was confined. It is kept in the job's folder, for a driver that adopts the job."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec

from plait.executor.interface import SANDBOX_FILE
from plait.files import replacing
from plait.process.confining import MECHANISM


class Confinement(msgspec.Struct):
    run_id: str
    cwd: str
    temp: str
    lane: str = ""
    checkout: str = ""  # The user's, as the lane's preparation named it.
    mechanism: str = MECHANISM
    write: list[str] = []
    closed: list[str] = []  # Inside those.
    unreadable: list[str] = []
    renew_login: list[str] = []
    account: dict[str, str] = {}  # The variables that say which login that is.

    def save(self, job_folder: str) -> None:
        with replacing(f"{job_folder}/{SANDBOX_FILE}") as file:
            file.write(json.dumps(msgspec.to_builtins(self)).encode())


def confinement_of(job_folder: str) -> Confinement | None:
    with suppress(FileNotFoundError, ValueError):
        return msgspec.convert(json.loads(Path(job_folder, SANDBOX_FILE).read_bytes()), Confinement)
    return None
