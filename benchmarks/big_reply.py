"""Peak memory for a huge reply, which comes twice: in an assistant event and in the result."""

import argparse
import json
import sys
from pathlib import Path

from harness import COUNT_CALL, INIT, MB, RESULT, Report, Sandbox

# One emoji makes Python hold a whole string at four bytes a character.
LINE = '{:08} A "quoted" word, a back\\slash, a\ttab, café, 日本語 and an emoji 🧵.\n'
# The match is at the very end, so that the check has to read it all.
GRAPH = """\
name: big-reply
nodes:
  - id: talk
    prompt: Say a great deal.
    success_check: {exit_zero: true, result_matches: "VERDICT: PASS$"}
"""


def stage_reply(box: Sandbox, size: int) -> bytes:
    lines = size // len(LINE.format(0).encode()) + 1
    reply = "".join(map(LINE.format, range(lines))) + "VERDICT: PASS"
    message = {"role": "assistant", "content": [{"type": "text", "text": reply}]}
    events = (INIT, {"type": "assistant", "message": message}, RESULT | {"result": reply})
    box.write("reply.jsonl", "".join(json.dumps(e, ensure_ascii=False) + "\n" for e in events))
    return reply.encode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    repeats = options.repeats
    report = Report(f"A reply of {options.megabytes} MB; the median of {repeats}")

    with Sandbox(COUNT_CALL + "exec cat reply.jsonl\n") as box:
        graph = box.write("g.yaml", GRAPH)
        stage_reply(box, 0)
        box.time_graph(graph, calls=1)  # The warm-up, which writes bytecode.
        reply = stage_reply(box, options.megabytes * MB)
        peaks, exact = [], 0
        for _ in range(repeats):
            peaks.append(box.peak_megabytes(graph))
            artifact = Path(box.require_pass(calls=1)["nodes"]["talk"]["artifact"])
            exact += artifact.read_bytes() == reply

    report.memory(peaks, 200)
    report.target("byte-exact artifacts", f"{exact} of {repeats}", "all", exact == repeats)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
