"""A JSON file that is being linted."""

import json
import os
from typing import Any

from plait.context.findings import Finding, finding
from plait.context.page import Page
from plait.text import json_fault


class JsonFile:
    """Raises `PlaitError` if it cannot be read. If it is no JSON object, `fault` says why."""

    def __init__(self, path: str) -> None:
        self.path, self.folder = path, os.path.dirname(path)
        self.text = Page(path, "config").text
        self.data: dict[str, Any] = {}
        self.fault: tuple[int, str] | None = None
        try:
            value = json.loads(self.text if self.text.strip() else "{}")
        except json.JSONDecodeError as error:
            self.fault = json_fault(error)
        except (ValueError, RecursionError):
            self.fault = 1, "it is nested too deeply, or a number is too long"
        else:
            self.data = value if isinstance(value, dict) else {}
            self.fault = None if isinstance(value, dict) else (1, "it is not an object")

    def finding(self, route: tuple[str, ...], rule: str, message: str, remedy: str) -> Finding:
        """At the last of the keys and texts in `route`, each looked for after the one before."""
        offset = 0
        for step in route:
            offset = max(offset, self.text.find(json.dumps(step, ensure_ascii=False), offset))
        return finding(self.path, self.text.count("\n", 0, offset) + 1, rule, message, remedy)
