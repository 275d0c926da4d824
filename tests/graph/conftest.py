import textwrap

import pytest

from plait.graph.load import load_graph


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads a graph beside the given fragments. Each gets its `fragment` and `description` lines."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fragments").mkdir()

    def load(graph, inputs=None, runtime="claude", **fragments):
        for name, text in fragments.items():
            head = f"fragment: {name}\ndescription: about {name}\n"
            (tmp_path / f"fragments/{name}.yaml").write_text(head + textwrap.dedent(text))
        data = graph if isinstance(graph, bytes) else textwrap.dedent(graph).lstrip("\n").encode()
        (tmp_path / "g.yaml").write_bytes(data)
        return load_graph("g.yaml", runtime, inputs)

    return load
