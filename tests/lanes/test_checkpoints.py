"""Checkpoints, against what git itself would commit."""

import itertools
import os
import time

import pytest

from plait.errors import PlaitError
from plait.lanes import checkpoints
from plait.lanes.checkpoints import Change, changes, checkpoint, restore, snapshot
from plait.variables import using_environment

EDITS = {
    "nothing": "true",
    "plain": "echo more >> shared.txt; mkdir -p a/b; echo new > a/b/c; rm dir/one; touch .env",
    "odd names": "touch 'a b' '\"q' 'back\\slash' é \"$(printf 'line\\nbreak')\" $(printf '\\377') :x",
    "file to folder": "rm shared.txt; mkdir shared.txt; touch shared.txt/in; rm -r dir; touch dir",
    "modes and links": "chmod +x shared.txt; ln -s nowhere link; rm dir/one; ln -s .. dir/one",
    "staged": "touch a b c; git add a b; git add -N c; rm a; echo x > b; git rm -q --cached dir/one",
    "staged and undone": "echo x > shared.txt; git add .; echo start > shared.txt",
    "tracked but ignored": "echo x > .env; git add -f .env; echo y > .env",
    "newly ignored": "echo old >> .gitignore; git rm -q --cached dir/two; echo two >> .gitignore",
    "no file modes": "git config core.fileMode false; chmod -x dir/two; echo x >> dir/two",
    "line endings": "echo '* text=auto' > .gitattributes; printf 'b\\r\\n' | tee new >> crlf",
    "conflict": "git switch -qc o; echo o > crlf; git commit -qam o; git switch -q main;"
    "echo m > crlf; git commit -qam m; git merge o; true",
    "inner repository": "git init -q in; git -C in commit -qm x --allow-empty",
    "everything deleted": "git ls-files | xargs rm",
}


@pytest.fixture
def root(repo):
    repo.sh("mkdir dir; echo 1 > dir/one; echo 2 > dir/two; chmod +x dir/two")
    repo.sh("printf 'a\\r\\n' > crlf; git add .; git commit -qm more")
    with using_environment(repo.env):
        yield str(repo.work)


def as_git_has_it(box):
    index = box.root / "index"
    return box.sh(
        f"cp -p .git/index {index}; export GIT_INDEX_FILE={index}; git add -A; git write-tree"
    )


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_a_checkpoint_is_the_tree_that_git_would_commit(repo, root, edit):
    repo.sh("touch old")
    checkpoint(root, "run")  # What it remembers of this one must not mislead the next.
    repo.sh(f"exec >/dev/null; {edit}")
    index = (repo.work / ".git/index").read_bytes()
    seen, found = snapshot(root), checkpoint(root, "run")
    assert (repo.work / ".git/index").read_bytes() == index
    assert seen == found and found.files == as_git_has_it(repo)
    assert found.is_dirty == (found.files != repo.sh("git rev-parse HEAD^{tree}"))


def test_a_snapshot_writes_nothing(repo, root):
    repo.sh("echo new > new")
    before = repo.sh("find .git -type f | sort")
    assert snapshot(root).is_dirty
    assert repo.sh("find .git -type f | sort") == before


def test_a_checkpoint_outlives_gc_until_it_is_forgotten(repo, root):
    repo.sh("echo new > new; touch -d '1 hour ago' new")
    found = checkpoint(root, "run")
    repo.sh("git gc -q --prune=now")
    assert changes(root, "HEAD", found.files) == [Change("new", "added", 1, 0)]
    checkpoints.forget(root, "run")
    repo.sh(f"git gc -q --prune=now; ! git cat-file -e {found.files}")
    assert checkpoint(root, "run") == found  # Though its cache names a blob that has gone.
    repo.sh("git fsck")


def test_an_unchanged_file_is_not_read_again(repo, root):
    log = repo.root / "reads"
    repo.sh(f"git config filter.count.clean 'echo >> {log}; cat'; echo data > big")
    repo.write(".git/info/attributes", "big filter=count")
    os.utime(repo.work / "big", (time.time() - 60,) * 2)
    for name in "abc":
        repo.write(name, name)
        checkpoint(root, "run")
    assert log.read_text() == "\n"


def test_restoring_gives_back_the_files_and_leaves_ignored_ones(repo, root):
    repo.sh(EDITS["file to folder"] + "; printf '\\0' > binary")
    found = checkpoint(root, "run")
    assert Change("binary", "added", None, None) in changes(root, found.head, found.files)
    repo.sh(
        "git reset -q --hard; git clean -qfd; touch .env later; git add later; git commit -qm x"
    )
    restore(root, found.head, found.files)
    assert checkpoint(root) == found and (repo.work / ".env").exists()


def test_many_pairs_read_at_once_are_as_each_alone(repo, root):
    trees = [checkpoint(root).files]
    for name in ("modes and links", "odd names", "file to folder"):
        repo.sh(EDITS[name])
        trees.append(checkpoint(root).files)
    pairs = list(itertools.permutations(trees, 2))
    found = checkpoints.changes_by_pair(root, [pairs[0], ("1" * 40, trees[0]), *pairs[1:]])
    assert found == {pair: changes(root, *pair) for pair in pairs}


def test_a_repository_with_no_commit_has_checkpoints(box):
    box.sh("git init -q; touch a")
    with using_environment(box.env):
        assert box.sh(f"git ls-tree --name-only {checkpoint(str(box.work), 'run').files}") == "a"


def test_git_never_looks_above_the_folder(repo, root):
    with pytest.raises(PlaitError, match="no longer a git worktree"):
        checkpoint(f"{root}/dir", "run")


def test_the_files_are_flushed_before_a_ref_names_them(repo, root, monkeypatch):
    refs = []
    monkeypatch.setattr(checkpoints, "flush", lambda *_: refs.append(repo.sh("git show-ref")))
    repo.sh("touch new")
    checkpoint(root, "run")
    assert "refs/plait" not in refs[0] and "refs/plait/run" in repo.sh("git show-ref")


def test_show_gives_what_each_node_changed(repo):
    repo.write("mine.txt", "the user's own\n")
    repo.run("""
        nodes:
          - {id: here, prompt: "[[a sh='rm shared.txt' write=new.txt]]"}
          - {id: one, worktree: w, run: "echo x >> one; git add .; git commit -qm own"}
          - id: two
            depends_on: [one]
            worktree: w
            run: echo x >> two; test $(wc -l < two) = 2
            feedback: {rerun: one, max: 1}
    """)
    found = {name: [tuple(c.values()) for c in cs] for name, cs in repo.nodes("changes").items()}
    assert found["here"] == [("new.txt", "added", 1, 0), ("shared.txt", "deleted", 0, 1)]
    assert (found["one"], found["two"]) == ([("one", "added", 2, 0)], [("two", "added", 2, 0)])
    assert "here changed 2 files (+1 -1): new.txt, shared.txt" in repo.plait("show last").stdout
    repo.sh("git add .; git commit -qm x", repo.folder / "worktrees/w")
    repo.plait("runs prune --older-than 0s")
    assert "refs/plait" not in repo.sh("git show-ref")


def test_a_checkout_full_of_data_is_not_copied_into_the_repository(repo):
    repo.sh("truncate -s 600M data.bin")
    done = repo.run("nodes: [{id: a, run: 'true'}, {id: b, run: 'true'}]")
    assert done.stderr.count("(data.bin); have git ignore them") == 1
    assert repo.nodes("changes") == {"a": None, "b": None}
