import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plait.errors import PlaitError
from plait.skills import Library, Thresholds, is_known_command


def test_a_plain_skill_is_found_by_its_description(stocked):
    answer = stocked.route("my SQL query is slow")
    assert (answer.status, answer.skill) == ("matched", "sql-tuning")
    assert "slow" in answer.reason


@pytest.mark.parametrize("asked", ["what time is it in Lima?", "thanks", "???", ""])
def test_it_stays_silent(stocked, asked):
    answer = stocked.route(asked)
    assert (answer.status, answer.skills, answer.confidence) == ("no_match", [], 0)


def test_a_library_of_one_or_none_works(shelf):
    assert shelf.route("merge these PDFs").status == "no_match"
    shelf.add("pdf", "Merge, split and rotate PDF documents.")
    assert shelf.route("merge these PDFs").skill == "pdf"
    assert shelf.route("split the dinner bill between four people").status == "no_match"


def test_twins_are_ambiguous(stocked):
    for name in ("beta", "alpha"):
        stocked.add(name, "Resize and crop holiday photos.")
    answer = stocked.route("crop my holiday photos")
    assert (answer.status, answer.skill) == ("ambiguous", None)
    assert [entry.skill for entry in answer.candidates] == ["alpha", "beta"]


def test_the_body_breaks_a_tie(stocked):
    stocked.add("alpha", "Resize photos.", "Keeps the colour profile.")
    stocked.add("beta", "Resize photos.", "Keeps the watermark.")
    assert stocked.route("resize photos with a watermark").ranking[0].skill == "beta"


def test_when_to_use_and_camel_case_count(stocked):
    stocked.add("helper", "Assists.", header="when_to_use: When a ReplicaSet keeps crashing\n")
    assert stocked.route("the replica set is crashing").skill == "helper"


LANGUAGES = {
    "french": ("Rédige un résumé de réunion.", "resume de la REUNION"),
    "german": ("Prüft Straßennamen und Hausnummern.", "strassennamen pruft"),
    "korean": ("회의록을 요약하고 정리합니다.", "회의록 요약해 줘"),
    "chinese": ("翻译技术文档并检查术语。", "请帮我翻译这份文档"),
    "japanese": ("請求書を作成します。", "請求書の作成をお願い"),
    "russian": ("Проверяет договоры аренды.", "проверь договор аренды"),
    "hindi": ("कविता लिखने में मदद", "एक कविता लिखने दो"),
}


@pytest.mark.parametrize("name", LANGUAGES)
def test_accents_and_scripts(stocked, name):
    for other, (description, _) in LANGUAGES.items():
        stocked.add(other, description)
    assert stocked.route(LANGUAGES[name][1]).skills == [name]
    assert stocked.route("今天天气怎么样").status == "no_match"


def test_a_korean_keyword_matches_with_a_particle(stocked):
    stocked.add("deployer", "Ships.", keywords=["배포"])
    assert stocked.route("배포를 해줘").skill == "deployer"


@pytest.fixture
def database(stocked):
    stocked.add(
        "database",
        "Looks after the database.",
        aliases=["/db"],
        intents={"recover": ["lost rows"]},
        commands=[{"name": "backup", "keywords": ["snapshot"]}, {"name": "restore"}, "/vacuum"],
    )
    return stocked


@pytest.mark.parametrize(
    ("asked", "command", "intent"),
    [
        ("snapshot the database", "backup", "database.backup"),
        ("restore the lost rows in the database", "restore", "recover"),
        ("/vacuum", "/vacuum", "database./vacuum"),
        ("/db", None, "database"),
        ("/db /drop everything", None, "database"),
        ("/db backup or restore", None, "database"),
    ],
)
def test_only_declared_commands_are_returned(database, asked, command, intent):
    data = database.route(asked).as_json()
    assert (data["skill"], data["command"], data["intent"]) == ("database", command, intent)
    assert data["validated"]


def test_a_skill_with_one_command_gets_it_and_one_with_none_gets_none(stocked):
    stocked.add("sweeper", "Deletes stale branches.", commands=["sweep"])
    assert stocked.route("delete stale branches").plan[0].command == "sweep"
    assert stocked.route("/pdf /merge").plan[0].command is None


def test_is_known_command(database):
    library = Library.of(database.path)
    assert is_known_command("database", "backup", library)
    assert not is_known_command("database", "drop", library)
    assert not is_known_command("pdf", "backup", library)
    assert not is_known_command("database", "backup")


def test_a_call_that_two_skills_answer_to(stocked):
    for name in ("alpha", "beta"):
        stocked.add(name, "Something.", aliases=["/go", "/pdf"])
    assert stocked.route("/go").status == "ambiguous"
    assert stocked.route("/pdf").skills == ["pdf"]
    assert stocked.route("/beta /alpha").skills == ["beta", "alpha"]


def test_allow_leaves_skills_out_however_many(stocked):
    for number in range(40):
        header = "disable-model-invocation: true\n"
        stocked.add(f"manual{number}", "Merge PDF documents. Merge PDF documents.", header=header)
    answer = stocked.route("merge PDF documents", allow=lambda skill: not skill.is_manual_only)
    assert [entry.skill for entry in answer.ranking] == ["pdf", "release-notes"]


def test_settings_override_thresholds(box, stocked):
    assert stocked.route("my SQL query is slow").status == "matched"
    box.settings("use_api_key = true\n[router]\nmatch = 0.99\n")
    assert stocked.route("my SQL query is slow").status == "ambiguous"
    box.settings("[router]\nfloor = 0.99\n")
    assert stocked.route("my SQL query is slow").status == "no_match"
    box.run("name: g\nnodes: [{id: a, prompt: hi, allowed_tools: []}]", "--dry-run")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[router]\nmach = 0.5", "unknown setting 'mach' in .router.; did you mean 'match'"),
        ("[router]\ntie = 85", "router.tie must be a number from 0 to 1"),
        ("[router]\ntie = true", "router.tie must be a number"),
        ("router = 1", "must be a table"),
        ("[router", "config.toml: "),
    ],
)
def test_bad_thresholds_are_named(box, text, message):
    box.settings(text)
    with pytest.raises(PlaitError, match=message):
        Thresholds.from_settings()


def test_any_text_gets_a_well_formed_answer(database):
    words = st.sampled_from(["/db", "pdf", " and ", "merge", "\ud800", "\0", "'", "$", "skill"])

    @settings(max_examples=150)
    @given(st.lists(words | st.text()).map(" ".join))
    def check(text):
        data = json.loads(json.dumps(router.route(text).as_json(explain=True)))
        assert bool(data["skills"]) == (data["status"] == "matched")
        assert all(0 <= entry["confidence"] <= 1 for entry in data["ranking"])
        assert data["command"] is None or data["command"] in router.skill(data["skill"]).commands

    with database.router() as router:
        check()
        assert router.route("merge the PDF documents " * 300_000).skill == "pdf"


def test_routing_on_a_warm_index_imports_nothing_slow(box, stocked):
    with stocked.router() as router:
        while not router.is_fresh():
            router.refresh()
    code = (
        "import sys; from plait.skills import Library, Router;"
        "print(Router(Library.of('skills')).route('merge PDFs').skill, *sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=box.env, text=True).split()
    assert printed[0] == "pdf"
    slow = {"yaml", "msgspec", "dataclasses", "asyncio", "argparse", "tomllib", "subprocess"}
    assert not slow & set(printed)
