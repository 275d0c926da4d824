"""A run keeps the environment that it began with."""

import json

import pytest

from tests.support.sandbox import wait_until
from tests.web.support import View

DEPLOY = """
    nodes:
      - {id: ok, type: gate}
      - {id: deploy, depends_on: [ok], run: sh deploy.sh}
"""
SECRETS = {
    "SERVICE_TOKEN": "plainword",
    "DB": "swordfish",
    "DATABASE_URL": "postgres://app:hunter2@db/app",
    "DEPLOY_TARGET": "sk-live-9f8e7d6c5b4a39281706",
    "MYSQL_PWD": "/abcdefgh",
    "PIN": "97531",
    "ALERT_PATH": "/services/T0A/B0B/xoxSECRET123",
}


def pause(box, **variables):
    box.write("deploy.sh", 'echo "${DEPLOY_TARGET:-production} $DB"')
    box.graph(DEPLOY)
    box.plait("run g.yaml", expect=2, env=box.env | variables)


def approve(box, flags="", expect=0, **variables):
    return box.plait(f"resume last --approve ok {flags}", expect, env=box.env | variables)


@pytest.mark.parametrize("later", [{}, {"DEPLOY_TARGET": "production"}])
def test_a_page_served_from_another_shell_deploys_where_the_run_meant_to(box, later):
    pause(box, DEPLOY_TARGET="staging")
    box.env |= later
    path = f"/run/{box.folder.name}/api/gate/approve"
    assert View(box).ask("POST", path, {"node": "ok"}).status == 202
    wait_until(lambda: box.show()["status"] == "PASS")
    assert box.artifact("deploy") == "staging \n"


def test_a_variable_that_the_run_never_had_stays_out(box):
    pause(box)
    assert "DEPLOY_TARGET: left out" in approve(box, DEPLOY_TARGET="qa").stderr
    assert box.artifact("deploy") == "production \n"


def test_no_secret_is_written_anywhere(box):
    pause(box, **SECRETS, CLAUDE_CODE_OAUTH_TOKEN="made-up-login")
    stored = b"".join(path.read_bytes() for path in box.home.rglob("*") if path.is_file())
    secrets = [*SECRETS.values(), "made-up-login"]
    assert [secret for secret in secrets if f'"{secret}'.encode() in stored] == []
    approve(box, **SECRETS, CLAUDE_CODE_OAUTH_TOKEN="renewed-login")


@pytest.mark.parametrize(
    ("later", "said"), [({}, "lacks DB"), ({"DB": "other"}, "has another value for DB")]
)
def test_what_cannot_be_put_back_is_refused_by_name(box, later, said):
    pause(box, DB="swordfish")
    box.env |= later
    answer = View(box).ask("POST", f"/run/{box.folder.name}/api/gate/approve", {"node": "ok"})
    assert answer.status == 409 and said in answer.text
    refusal = approve(box, "--note 'it is fine'", expect=1).stderr
    assert said in refusal and box.show()["waiting_gates"] == ["ok"]

    box.sh(refusal.splitlines()[-1])
    assert box.artifact("deploy") == f"production {later.get('DB', '')}\n"
    assert box.artifact("ok") == "it is fine"
    box.plait("resume last --from deploy")  # The choice is remembered.


@pytest.mark.parametrize("name", ["DEPLOY_COLOR", "SESSION_STORE", "AWS_SESSION_TOKEN", "SSH_KEY"])
def test_a_name_that_only_sounds_like_a_terminals_counts(box, name):
    pause(box, **{name: "blue"})
    assert f"lacks {name}" in approve(box, "--dry-run", expect=1).stderr


def test_a_reload_finds_the_skills_that_the_run_began_with(box):
    for folder in ("own", ".claude"):
        box.write(f"../{folder}/skills/s/SKILL.md", f"---\ndescription: d\n---\n«{folder}»")
    box.graph("nodes: [{id: a, prompt: '[[a exit=1,0]]', skills: [s]}]")
    box.plait("run g.yaml", expect=1, env=box.env | {"CLAUDE_CONFIG_DIR": f"{box.root}/own"})
    box.plait("resume last --reload")
    assert [call["saw"] for call in box.calls()] == [["own"], ["own"]]


def test_a_key_that_the_run_began_without_gets_in_only_when_asked_for(box):
    graph = "nodes: [{id: ok, type: gate}, {id: a, depends_on: [ok], prompt: '[[a]]'}]"
    box.run(graph, "--use-api-key", expect=2)
    box.env["ANTHROPIC_API_KEY"] = "made-up"
    approve(box)
    box.plait("resume last --from a --use-api-key")
    assert [call["keys"] for call in box.calls()] == [[], ["ANTHROPIC_API_KEY"]]


def test_another_terminal_is_no_other_environment(box):
    pause(
        box,
        TERM_SESSION_ID="a1b2",
        SSH_AUTH_SOCK="/x/1",
        SHLVL="2",
        KITTY_PID="7",
        VIRTUAL_ENV_PROMPT="(x) ",
    )
    assert "note:" not in approve(box, TERM_SESSION_ID="c3d4", TMUX="/x,1,0").stderr


def test_a_variable_that_the_graph_names_always_counts(box):
    box.graph(DEPLOY.replace("sh deploy.sh", "echo $SESSION_LABEL"))
    box.plait("run g.yaml", expect=2, env=box.env | {"SESSION_LABEL": "blue"})
    assert "lacks SESSION_LABEL" in approve(box, expect=1).stderr


def test_a_retry_takes_what_was_added_to_mend_the_run(box):
    box.write("tools/mended", "#!/bin/sh\necho $NEEDED").chmod(0o755)
    box.run("nodes: [{id: a, run: 'test -n \"$NEEDED\" && mended'}]", expect=1)
    box.env |= {"NEEDED": "it", "PATH": f"{box.env['PATH']}:{box.work}/tools"}
    assert "NEEDED: new" in box.plait("resume last --retry-failed").stderr
    assert box.artifact("a") == "it\n"


def test_a_run_on_an_api_key_does_not_move_to_the_subscription_unasked(box):
    box.graph(DEPLOY)
    box.plait("run g.yaml --use-api-key", expect=2, env=box.env | {"ANTHROPIC_API_KEY": "made-up"})
    assert "lacks ANTHROPIC_API_KEY" in json.loads(approve(box, "--json", expect=1).stdout)["error"]
