"""What only macOS does, imitated so that it is tested everywhere."""

import errno
import fcntl
import os
import subprocess

import psutil
import pytest

from plait.files import sync_path
from plait.process import tree
from plait.process.environment import JOB_VARIABLE
from plait.process.status import Status


def test_a_process_that_cannot_be_read_does_not_break_a_stop(monkeypatch, tmp_path):
    job = subprocess.Popen(["/bin/sleep", "60"], env={JOB_VARIABLE: str(tmp_path)})

    def read(process):
        if process.pid != job.pid:
            raise SystemError("returned a result with an exception set")
        return {JOB_VARIABLE: str(tmp_path)}

    monkeypatch.setattr(psutil.Process, "environ", read)
    monkeypatch.setattr(psutil.Process, "cmdline", read)
    try:
        assert tree.pids_with_argument(JOB_VARIABLE) == [job.pid]
        tree.end_job(str(tmp_path), Status())
        assert job.poll() is not None
    finally:
        job.kill()
        job.wait()


@pytest.mark.parametrize(("is_supported", "calls"), [(True, [51]), (False, [51, "plain"])])
def test_a_sync_flushes_the_drive_where_it_can(monkeypatch, tmp_path, is_supported, calls):
    made = []

    def control(_, command):
        made.append(command)
        if not is_supported:
            raise OSError(errno.ENOTSUP, "not on this file system")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fdatasync", lambda _: made.append("plain"), raising=False)
    sync_path(tmp_path)
    assert made == calls
