"""A folder of skills to test with."""

import json

from plait.skills import Library, Router

EVERYDAY = {
    "pdf": "Merge, split and rotate PDF documents, and fill in their forms.",
    "release-notes": "Draft release notes and a changelog from merged commits.",
    "sql-tuning": "Speed up slow SQL queries with indexes and query plans.",
    "translate": "Translate prose between languages, keeping its tone.",
    "charts": "Plot tables of numbers as bar, line or scatter charts.",
    "dockerize": "Package a service as a container image with a Dockerfile.",
}


def write_skill(folder, description, body="Follow these steps.", *, header="", name=None):
    folder.mkdir(parents=True, exist_ok=True)
    quoted = json.dumps(description, ensure_ascii=False)
    text = f"---\nname: {name or folder.name}\ndescription: {quoted}\n{header}---\n{body}\n"
    (folder / "SKILL.md").write_text(text, encoding="utf-8")
    return folder / "SKILL.md"


class Shelf:
    def __init__(self, path):
        self.path = path
        path.mkdir()

    def add(self, name, description, body="Follow these steps.", *, header="", **manifest):
        file = write_skill(self.path / name, description, body, header=header)
        if manifest:
            file.with_name("manifest.json").write_text(json.dumps({"name": name, **manifest}))
        return file

    def put(self, name, data):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return path

    def stock(self):
        for name, description in EVERYDAY.items():
            self.add(name, description)
        return self

    def router(self, **options):
        return Router(Library.of(self.path), **options)

    def route(self, request, **options):
        with self.router() as router:
            return router.route(request, **options)

    def read(self):
        return Library.of(self.path).read()
