"""With the real model, which is downloaded once into the usual cache."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from plait.errors import PlaitError
from plait.skills.tuning import DEFAULT_MODEL

pytest.importorskip("onnxruntime", reason="run scripts/setup dev")

PARAPHRASE = "my database lookups take forever"
_PASSED_ON = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "REQUESTS_CA_", "HTTPS_PROXY", "NO_PROXY")
HUB = {name: value for name, value in os.environ.items() if name.upper().startswith(_PASSED_ON)}
HUB.setdefault("HF_HUB_CACHE", str(Path.home() / ".cache/huggingface/hub"))


def route(box, *flags, **variables):
    words = ["skills", "route", PARAPHRASE, "--root", ".", *flags]
    return json.loads(box.plait(words, env=box.env | HUB | variables).stdout)


@pytest.fixture
def model(box, stocked):
    """A folder that holds the model."""
    snapshots = Path(HUB["HF_HUB_CACHE"], f"models--{DEFAULT_MODEL.replace('/', '--')}/snapshots")
    if not list(snapshots.glob("*/onnx/model_quantized.onnx")):
        route(box, "--semantic")
    return str(next(snapshots.glob("*/onnx/model_quantized.onnx")).parent.parent)


def test_it_is_opt_in_and_finds_a_paraphrase(box, stocked):
    assert route(box)["ranking"] == []
    answer = route(box, "--semantic")
    assert answer["ranking"][0]["skill"] == "sql-tuning"
    assert route(box, "--semantic", HF_HUB_OFFLINE="1") == answer


def test_a_local_model_follows_changes_and_stays_silent(stocked, model):
    with stocked.router(model=model) as router:
        assert router.route("combine two PDFs into one").skills == ["pdf"]
        for request in ("who won the cup final?", "", "\ud800 x"):
            assert router.route(request).status == "no_match"
        stocked.add("garden", "Prune roses and water flower beds.")
        assert router.route("look after my plants").ranking[0].skill == "garden"
        stocked.add("garden", "File a tax return.")
        assert router.route("what do I owe the revenue office").ranking[0].skill == "garden"
        shutil.rmtree(stocked.path / "garden")
        assert "garden" not in [entry.skill for entry in router.route("tax return").ranking]


def test_a_bad_model_is_named(box, stocked):
    with pytest.raises(PlaitError, match=r"folder \./typo does not exist"):
        stocked.router(model="./typo")
    box.write("model/tokenizer.json", "{}")
    with pytest.raises(PlaitError, match=r"must hold tokenizer\.json and one of"):
        stocked.router(model="model")
    box.write("model/model.onnx", "nonsense")
    with pytest.raises(PlaitError, match="not a usable embedding model"):
        stocked.router(model="model")
    done = box.plait("skills route x --semantic", 1, env=box.env | {"HF_HUB_OFFLINE": "1"})
    assert f"cannot get the model {DEFAULT_MODEL}" in done.stderr


def test_without_the_extra_it_says_what_to_install(box):
    code = "import sys, plait.cli; sys.modules['onnxruntime'] = None; sys.exit(plait.cli.main())"
    words = [sys.executable, "-c", code, "skills", "route", "x", "--semantic"]
    done = subprocess.run(words, env=box.env, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"[semantic] extra; add it with: {sys.executable} -m pip install" in done.stderr
    assert "'onnxruntime>=" in done.stderr and "temporalio" not in done.stderr
