import json
import os
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from plait.errors import PlaitError
from plait.skills import Library, Router, indexing
from tests.skills.shelf import EVERYDAY, write_skill


def settle(router):
    """A file stays suspect until its time stamp is a clock tick old."""
    while not router.is_fresh():
        router.refresh()


def index_file(box):
    (path,) = (box.home / "skills").glob("index-*.sqlite")
    return path


def test_each_change_takes_effect_on_the_next_call(stocked):
    with stocked.router() as router:
        settle(router)
        file = stocked.add("garden", "Prune roses.")
        assert router.route("prune roses").skill == "garden"
        settle(router)
        before = file.stat()
        stocked.add("garden", "Water ferns.")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert router.route("prune roses").skill is None
        settle(router)
        stocked.put("garden/manifest.json", '{"keywords": ["compost"]}')
        assert router.route("compost").skill == "garden"
        settle(router)
        stocked.put("garden/manifest.json", '{"keywords": ["mulching"]}')
        assert router.route("compost").skill is None
        settle(router)
        file.unlink()
        assert router.route("water ferns").ranking == ()
        settle(router)
        stocked.add("garden", "Water ferns.")
        assert router.route("water ferns").skill == "garden"


def test_a_place_or_a_link_target_that_appears_later_is_seen(box):
    with Router(Library.installed()) as router:
        assert router.skills() == []
        write_skill(box.root / ".claude/skills/garden", "Prune roses.")
        (box.root / ".claude/skills/pond").symlink_to(box.root / "later")
        assert router.route("prune roses").skill == "garden"
        settle(router)
        write_skill(box.root / "later", "Feed koi.")
        assert router.route("feed koi").skill == "pond"


def test_only_what_changed_is_read_again(stocked, monkeypatch):
    with stocked.router() as router:
        settle(router)
        read, load = set(), indexing.load
        monkeypatch.setattr(indexing, "load", lambda found: read.add(found.name) or load(found))
        stocked.add("charts", "Draw histograms.")
        assert router.route("draw histograms").skill == "charts"
    assert read == {"charts"}


def test_an_updated_index_answers_like_a_new_one(box, monkeypatch):
    chance, texts = random.Random(1), list(EVERYDAY.values())
    library = Library.of("first", "second")
    with Router(library) as router:
        for step in range(40):
            folder = box.work / chance.choice(["first", "second"]) / chance.choice("abcd")
            if folder.exists() and chance.random() < 0.4:
                shutil.rmtree(folder)
            elif folder.exists() and chance.random() < 0.3:
                (folder / "SKILL.md").write_bytes(b"\0 not text \0\0\0")
            else:
                write_skill(folder, chance.choice(texts), chance.choice(texts))
            settle(router)
            assert router.skills() == list(library.read().skills.values())
            with monkeypatch.context() as patch:
                patch.setenv("PLAIT_HOME", str(box.root / f"new{step}"))
                with Router(library) as new:
                    wanted = [new.route(text) for text in texts]
            assert [router.route(text) for text in texts] == wanted


@pytest.mark.parametrize("damage", ["garbage", "cut", "DROP TABLE terms", "DELETE FROM skills"])
def test_a_damaged_index_is_rebuilt(box, stocked, damage):
    with stocked.router() as router:
        settle(router)
    path = index_file(box)
    if damage in ("garbage", "cut"):
        path.write_bytes(b"garbage" * 999 if damage == "garbage" else path.read_bytes()[:9000])
    else:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(damage)
    assert stocked.route("merge PDFs").skill == "pdf"
    with stocked.router() as router:
        assert router.is_fresh()


def test_a_home_that_cannot_be_written_only_costs_time(box, stocked):
    box.home.write_text("a file in the way")
    assert stocked.route("merge PDFs").skill == "pdf"


def test_without_auto_refresh_only_refresh_reads_the_skills(stocked):
    with stocked.router(auto_refresh=False) as router:
        assert not router.is_fresh()
        assert router.route("merge PDFs").reason == "the skills are not indexed yet"
        router.refresh()
        shutil.rmtree(stocked.path / "pdf")
        assert router.route("merge PDFs").skill == "pdf"
        assert not router.is_fresh()


def test_waiting_for_a_writer_has_an_end(box, stocked):
    stocked.route("warm")
    with closing(sqlite3.connect(index_file(box))) as db, stocked.router(wait=0.01) as router:
        db.execute("BEGIN EXCLUSIVE")
        with pytest.raises(PlaitError, match="another process is still writing"):
            router.route("merge PDFs")


def test_threads_share_a_router(stocked):
    with stocked.router() as router, ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(router.route, ["merge PDFs"] * 40))
    assert {answer.skill for answer in answers} == {"pdf"}


def test_processes_route_and_reindex_at_once(box, stocked):
    started = []
    for number in range(10):
        stocked.add(f"new{number}", f"Handles topic{number} and thing{number}.")
        started.append(box.start(f"skills route 'topic{number} thing{number}' --root ."))
    for number, process in enumerate(started):
        assert json.loads(box.finish(process).stdout)["skill"] == f"new{number}"


def test_a_common_term_still_counts_past_the_budget(stocked, monkeypatch):
    whole = stocked.route("merge the PDF documents").ranking[0]
    monkeypatch.setattr("plait.skills.tuning.MOST_POSTINGS", 0)
    assert stocked.route("merge the PDF documents").ranking[0] == whole
