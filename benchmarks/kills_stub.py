"""The `claude` of kills.py. It logs each call with its cost before it does anything else.

A reply depends on the prompt alone, never on how many calls came before, so a repeated call cannot
pass for a retry. A prompt begins with its node's id. One that says "strict" is answered REDO at
first, and that word marks the second round wherever a retry or a feedback arc carries it.
"""

import json
import os
import sys
import time
import zlib


def flag(name: str) -> str:
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else ""


def emit(**event: object) -> None:
    print(json.dumps({**event, "session_id": flag("--session-id")}), flush=True)


prompt = json.load(sys.stdin)["message"]["content"][0]["text"]
node, turn = prompt.split()[0], 1 + ("REDO" in prompt)
cents = 1 + zlib.crc32(f"{node} {turn}".encode()) % 50
with open(os.environ["CALLS"], "a") as log:
    log.write(f"{node} {turn} {cents}\n")

# Like the real CLI, a resumed session reports the cost of its whole history.
sessions, total = os.environ["TMPDIR"], cents
if parent := flag("--resume"):
    with open(f"{sessions}/{parent}") as file:
        total += int(file.read())
with open(f"{sessions}/{flag('--session-id')}", "w") as file:
    file.write(str(total))

emit(type="system", subtype="init", apiKeySource="none")
time.sleep(0.02 + cents / 500)
with open(f"{node}.txt", "a") as file:
    file.write(f"round {turn}\n")
reply = "DONE after REDO" if turn == 2 else "REDO" if "strict" in prompt else "DONE"
emit(type="result", subtype="success", result=reply, num_turns=1, total_cost_usd=total / 100)
