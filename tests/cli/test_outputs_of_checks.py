"""A pattern is matched against output of any size, as written and as a terminal shows it."""

import json
import time

import psutil
import pytest

from plait.driver.matching import file_matches
from plait.text import MIB


@pytest.mark.parametrize(
    ("pattern", "output", "is_match"),
    [
        ("(?m)passed$", b"3 passed\r\n", True),
        ("(?m)passed$", b"3 passed\r\r\n", True),
        ("(?m)^3 passed in 1s$", b"\x1b[32m\x1b[1m3 passed\x1b[0m in 1s\x1b(B\x1b[m\n", True),
        ("(?m)^3 passed$", b"running all tests\r3 passed         \n", True),
        ("(?m)^done$", b"wait\x1b[2K\x1b[1Gdone\n", True),
        ("(?m)^see a.py$", b"see \x1b]8;;file:///a.py\x1b\\a.py\x1b]8;;\x07\n", True),
        ("(?m)^tests ok$", "tests ⠋\b⠙\bok\n".encode(), True),
        (r"passed\r\n", b"3 passed\r\n", True),
        (r"\x1b\[32m3", b"\x1b[32m3 passed\n", True),
        ("(?m)^0 failed$", b"0 failed\r1 failed\r\n", False),
        ("passed$", b"3 passed\r\n", False),
    ],
)
@pytest.mark.parametrize("padding", [0, MIB - 5])
def test_what_a_person_reads_matches_and_so_does_what_was_written(
    tmp_path, pattern, output, is_match, padding
):
    (path := tmp_path / "stdout").write_bytes(b"\n" * padding + output)
    assert file_matches(pattern, path, is_from_terminal=True) == is_match


def test_checks_and_commands_are_read_as_a_terminal_shows_them(box):
    box.run(r"""
        nodes:
          - id: a
            run: printf '\033[32mok\033[0m\r\n'
            success_check:
              result_matches: (?m)^ok$
              verify: {command: printf '3 passed\r\n', output_matches: (?m)passed$}
    """)


def test_memory_does_not_grow_with_a_checks_output(box):
    box.write(
        "say", f"echo first; yes 'a line of output' | head -c {200 * MIB}; printf '\\nlast\\r\\n'"
    )
    verify = "{command: sh say, output_matches: '(?ms)^first$.*^last$'}"
    box.graph(f"nodes: [{{id: a, run: 'true', success_check: {{verify: {verify}}}}}]")
    driver, peak = box.start("run g.yaml"), 0
    while driver.poll() is None:
        peak = max(peak, psutil.Process(driver.pid).memory_info().rss)
        time.sleep(0.005)
    box.finish(driver)
    box.sh(f"rm -r {box.folder}")
    assert peak < 150 * MIB


def test_logs_gives_a_huge_line_in_parts_and_splits_no_character(box):
    box.write("line", line := "€" * (2 * MIB) + "\n")
    box.run("nodes: [{id: a, run: cat line}]")
    entries = map(json.loads, box.plait("logs last a --json").stdout.splitlines())
    parts = [entry["text"] for entry in entries if entry["kind"] in ("stdout", "text")]
    is_whole = "".join(parts) == line
    assert is_whole and max(len(part.encode()) for part in parts) <= 2 * MIB
