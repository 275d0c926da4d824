"""A lane's commands use the lane's code and leave the user's packages alone, with real installers."""

import json
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.conftest import TOOLS

MANUAL = (Path(__file__).parents[2] / "docs/lanes.md").read_text(encoding="utf-8")
PIP = "python -m pip install -q --no-index --no-build-isolation --disable-pip-version-check"
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "uv_build": "uv_build",
}
# The backend, the package's folder, more of the manifest, and what `pip install` is given.
INSTALLS = {
    "a path file": ("hatchling", "src/calc", "", "-e ."),
    "setuptools' finder": ("setuptools", "calc", "", "-e ."),
    "hatch's finder": (
        "hatchling",
        "src/calc",
        "[tool.hatch.build]\ndev-mode-exact = true",
        "-e .",
    ),
    "a renamed folder": (
        "setuptools",
        "lib",
        "[tool.setuptools.package-dir]\ncalc = 'lib'",
        "-e .",
    ),
    "a tree of links": (
        "setuptools",
        "src/calc",
        "",
        "-e . --config-settings editable_mode=strict",
    ),
    "a copy": ("hatchling", "src/calc", "[tool.hatch.build]\nartifacts = ['_version.py']", "."),
}


def recipe(tool):
    """The manual's set-up line."""
    return re.search(rf"(?m)^\| {tool} \|.*`(worktree_setup: .*)` \|$", MANUAL)[1]


def write_project(box, backend, package, more="", top=".", name="calc"):
    box.write(".gitignore", "g.yaml\n.venv/\n__pycache__/\n*.egg-info/\nbuild/\n_version.py\n")
    box.write(
        f"{top}/pyproject.toml",
        f"[build-system]\nrequires = ['{backend}']\nbuild-backend = '{BACKENDS[backend]}'\n"
        f"[project]\nname = '{name}'\nversion = '1'\n"
        f"[project.scripts]\n{name} = '{name}.core:main'\n{more}",
    )
    box.write(f"{top}/{package}/__init__.py", "from . import _version\n")
    box.write(f"{top}/{package}/_version.py", "")
    box.write(f"{top}/{package}/core.py", "def main():\n    print('checkout')\n")
    box.write(f"{top}/{package}/old.py", "")


def make_venv(box, folder):
    """It borrows pip and the build backends from the tests' own environment."""
    box.sh(f"{sys.executable} -m venv --without-pip '{folder}'")
    (site,) = (box.work / folder).glob("lib/*/site-packages")
    (site / "tools.pth").write_text(sysconfig.get_path("purelib"))
    venv = (box.work / folder).resolve()
    box.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{box.env['PATH']}"}
    return venv


def contents(box, folder):
    return box.sh(
        f"find {folder} -not -path '*__pycache__*' -not -type d -printf '%p %l %s %T@\\n'"
    )


def run_in_lane(box, command, top=""):
    box.run(f"{top}\nnodes: [{{id: a, worktree: w, commit: true, run: {json.dumps(command)}}}]")
    return box.artifact("a").split()


@pytest.mark.parametrize("install", INSTALLS.values(), ids=INSTALLS)
def test_python_imports_the_lanes_code_however_it_was_installed(box, install):
    backend, package, more, arguments = install
    write_project(box, backend, package, more)
    box.init_git()
    venv = make_venv(box, ".venv")
    box.sh(f"{PIP} {arguments}")
    said = run_in_lane(
        box,
        f"sed -i s/checkout/lane/ {package}/core.py; rm {package}/old.py; touch {package}/new.py;"
        f"calc; .venv/bin/calc; PYTHONPATH= calc; {venv}/bin/calc; cd /;"
        "python -c 'import calc.new' && ! python -c 'import calc.old' &&"
        f"rm -r $OLDPWD/{package} && ! calc",
    )
    assert said == ["lane"] * 4
    assert box.sh("calc") == "checkout"


@pytest.mark.parametrize("ignores_itself", [False, True])
def test_a_venv_that_the_project_does_not_ignore_works_like_any_other(box, ignores_itself):
    write_project(box, "hatchling", "src/calc")
    box.init_git()
    venv = make_venv(box, "env")
    box.write("env/.gitignore", "*" * ignores_itself)
    box.sh(f"{PIP} -e . && touch $(echo {venv}/lib/*/site-packages)/dependency.py")
    edit = "sed -i s/checkout/lane/ src/calc/core.py"
    said = run_in_lane(box, f"{edit}; python -c 'import dependency' && calc && env/bin/calc")
    assert said == ["lane"] * 2
    assert [change["path"] for change in box.nodes("changes")["a"]] == ["src/calc/core.py"]


def test_several_projects_and_an_install_in_the_lane_leave_the_users_venv_alone(box):
    write_project(box, "hatchling", "src/calc", top="packages/calc")
    write_project(box, "setuptools", "other", top="packages/other", name="other")
    box.init_git()
    venv = make_venv(box, "../a venv")
    box.sh(f"{PIP} -e packages/calc -e packages/other")
    before = contents(box, f"'{venv}'")
    edit = "sed -i s/checkout/lane/ $(git ls-files '*core.py'); calc; other"
    assert run_in_lane(box, f"{edit}; {PIP} -e packages/calc >&2 && calc") == ["lane"] * 3
    assert contents(box, f"'{venv}'") == before


def test_set_up_can_make_the_lanes_venv_or_link_to_the_users(box):
    write_project(box, "hatchling", "src/calc")
    box.init_git()
    venv = make_venv(box, ".venv")
    box.sh(f"{PIP} -e .")
    before, edit = contents(box, venv), "sed -i s/checkout/lane/ src/calc/core.py"
    link = "worktree_setup: ln -s $PLAIT_REPO/.venv .venv"
    assert run_in_lane(box, f"{edit}; .venv/bin/{PIP} -e . >&2 && calc", link) == ["lane"]
    # With no network, the new venv's pip builds with the tests' own backend.
    box.env |= {"PIP_NO_BUILD_ISOLATION": "0", "PYTHONPATH": sysconfig.get_path("purelib")}
    box.env |= {"PIP_NO_INDEX": "1"}
    assert run_in_lane(box, f"{edit}; calc", recipe("pip")) == ["lane"]
    assert contents(box, venv) == before


@pytest.mark.parametrize("has_recipe", [False, True])
def test_uv_run_does_not_point_the_users_venv_at_a_lane(box, has_recipe):
    write_project(box, "uv_build", "src/calc")
    box.env |= {"UV_OFFLINE": "1", "UV_PYTHON": sys.executable}
    box.sh("uv sync")
    box.init_git()
    venv = box.work / ".venv"
    box.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{box.env['PATH']}"}
    before = contents(box, venv)
    command = "sed -i s/checkout/lane/ src/calc/core.py; uv run calc; uv run --active calc; calc"
    assert run_in_lane(box, command, recipe("uv") * has_recipe) == ["lane"] * 3
    assert contents(box, venv) == before


def test_a_node_that_enters_a_lane_uses_its_code_and_compiled_code_is_named(box):
    write_project(box, "hatchling", "src/calc")
    box.init_git()
    box.write(".git/info/exclude", "*.so")
    box.write("src/calc/fast.so", "")
    make_venv(box, ".venv")
    box.sh(f"{PIP} -e .")
    done = box.run("""
        nodes:
          - {id: a, worktree: w, run: sed -i s/checkout/lane/ src/calc/core.py}
          - {id: b, depends_on: [a], run: "cd {{ lanes.w.path }} && calc"}
          - {id: c, depends_on: [a], cwd: "{{ lanes.w.path }}/src", run: calc}
          - {id: d, depends_on: [a], run: calc}
    """)
    assert [box.artifact(name) for name in "bcd"] == ["lane\n", "lane\n", "checkout\n"]
    assert "src/calc/fast.so as it was compiled" in done.stderr


@pytest.mark.parametrize("tool", ["npm", "pnpm"])
def test_a_workspace_links_to_the_lanes_packages(box, tool):
    programs = {name: shutil.which(name) for name in ("node", "npm")}
    programs["pnpm"] = shutil.which("pnpm", path=TOOLS)
    if not all(programs.values()):
        pytest.skip("npm or pnpm is missing: install Node.js, then run scripts/test")
    for name, path in programs.items():
        (box.bin / name).symlink_to(Path(path).resolve())
    box.env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    needs = {"calc": "workspace:*" if tool == "pnpm" else "*"}
    scripts = {"test": "calc && node -e 'require(\"calc\")'"}
    top = {"private": True, "workspaces": ["packages/*"], "dependencies": needs, "scripts": scripts}
    box.write("package.json", json.dumps(top))
    box.write("pnpm-workspace.yaml", "packages: [packages/*]")
    box.write(
        "packages/calc/package.json", '{"name": "calc", "version": "1.0.0", "bin": "index.js"}'
    )
    box.write("packages/calc/index.js", "#!/usr/bin/env node\nconsole.log('checkout')").chmod(0o755)
    box.write(".gitignore", "g.yaml\nnode_modules/\n")
    box.sh(f"{tool} install")
    box.init_git()
    (box.bin / "linked").symlink_to(box.work / "packages/calc/index.js")
    before = contents(box, "node_modules")
    test = f"sed -i s/checkout/lane/ packages/calc/index.js; {tool} --silent test; linked"
    link = "worktree_setup: ln -s $PLAIT_REPO/node_modules node_modules"
    assert (
        run_in_lane(box, f"{test}; {tool} install >&2; rm -r node_modules/*", link) == ["lane"] * 3
    )
    assert run_in_lane(box, test, recipe(tool)) == ["lane"] * 3
    assert contents(box, "node_modules") == before
