"""Ways in which a keyword router goes wrong."""

import pytest

from plait.skills import Thresholds


def confidence_in(answer, name):
    return next((entry.confidence for entry in answer.ranking if entry.skill == name), 0)


@pytest.mark.parametrize(
    ("asked", "skill"),
    [
        ("tidy review of this module", "tidy-review"),
        ("use tidy-review on this module", "tidy-review"),
        ("/tidy-review", "tidy-review"),
        ("tidy this module", "tidy"),
        ("use tidy on this module", "tidy"),
        ("/tidy before the review", "tidy"),
    ],
)
def test_the_longer_name_wins_when_it_is_there(stocked, asked, skill):
    stocked.add("tidy", "Tidy a module.")
    stocked.add("tidy-review", "Judge whether a module is tidy.")
    assert stocked.route(asked).skills == [skill]


@pytest.mark.parametrize(
    ("one", "many"),
    [("invoice", "invoices"), ("policy", "policies"), ("SVG", "SVGs"), ("GPU", "GPUs")],
)
def test_singular_and_plural_match(stocked, one, many):
    for written, asked in ((one, many), (many, one)):
        stocked.add("keeper", "Looks after things.", keywords=[f"archive {written}"])
        assert stocked.route(f"archive the {asked}").skill == "keeper"


@pytest.fixture
def rivals(stocked):
    def add(*, conflict):
        common = {"actions": ["inspect"], "conflicts_with": ["wiring", "plumbing"] * conflict}
        stocked.add("wiring", "Sockets.", objects=["kitchen", "fuse"], keywords=["fuse"], **common)
        stocked.add("plumbing", "Taps.", objects=["kitchen", "drain"], keywords=["drain"], **common)
        return stocked

    return add


def test_rivals_conflict_over_an_object_that_both_claim(rivals):
    asked = "inspect the kitchen fuse near the drain"
    thresholds = Thresholds(tie=0.99)
    with rivals(conflict=False).router(thresholds=thresholds) as router:
        assert router.route(asked).skill == "wiring"
    with rivals(conflict=True).router(thresholds=thresholds) as router:
        assert [entry.skill for entry in router.route(asked).candidates] == ["wiring", "plumbing"]
        assert router.route(asked.replace("kitchen ", "")).skill == "wiring"


def test_a_shared_verb_is_not_a_shared_task(rivals):
    shelf = rivals(conflict=True)
    assert shelf.route("inspect the drain").skills == ["plumbing"]
    assert shelf.route("inspect the fuse and inspect the drain").skills == ["wiring", "plumbing"]
    assert shelf.route("inspect the troops").status == "no_match"


def test_a_request_of_only_shared_words_is_ambiguous(rivals):
    answer = rivals(conflict=False).route("make the kitchen better")
    assert {entry.skill for entry in answer.candidates} == {"wiring", "plumbing"}


def test_a_shared_object_in_passing_is_no_match(rivals):
    assert rivals(conflict=False).route("order pizza for the kitchen staff").status == "no_match"


def test_not_when_rules_out_only_a_skill_without_an_anchor(stocked):
    stocked.add(
        "polish",
        "Corrects spelling and commas.",
        use_when=["fix typos"],
        not_when=["legal contract"],
    )
    assert stocked.route("spelling and commas in the letter").skill == "polish"
    ruled_out = stocked.route("spelling and commas in the legal contract")
    assert (ruled_out.status, confidence_in(ruled_out, "polish")) == ("no_match", 0)
    assert "not for 'legal contract'" in ruled_out.ranking[0].reason
    assert stocked.route("fix the typos in the legal contract").skill == "polish"
    assert stocked.route("/polish the legal contract").skill == "polish"
    assert stocked.route("spelling and commas in the contract").skill == "polish"


def test_what_a_description_disowns_does_not_attract(stocked):
    stocked.add("retouch", "Retouch portrait photos. Do NOT use for scanned receipts or maps.")
    assert stocked.route("retouch this portrait").skill == "retouch"
    assert stocked.route("scanned receipts").status == "no_match"
    assert stocked.route("retouch the scanned receipts").status == "no_match"
    scattered = "retouch this scanned portrait photo of a shopkeeper holding old receipts"
    assert stocked.route(scattered).skill == "retouch"


def test_a_refusal_in_the_skills_own_words_rules_nothing_out(stocked):
    stocked.add("upgrade", "Upgrade Node 20 to Node 22. Not for Node 18, or Node 22 to Node 20.")
    assert stocked.route("upgrade from Node 20 to 22").skill == "upgrade"
    assert stocked.route("upgrade from Node 18").skill is None


@pytest.mark.parametrize(
    "asked", ["what a splendid morning", "make it splendid", "do not use splendid for the party"]
)
def test_a_name_used_as_an_ordinary_word_is_not_a_call(stocked, asked):
    stocked.add("splendid", "Corrects spelling and commas.", aliases=["splendid"])
    assert stocked.route(asked).status == "no_match"


@pytest.mark.parametrize(
    "asked",
    [
        "splendid",
        "/splendid it",
        "try $splendid",
        "the splendid skill",
        "use splendid here",
        "hand it to /splendid skill",
        "now run /splendid on the essay",
    ],
)
def test_a_name_used_as_a_name_is_a_call(stocked, asked):
    stocked.add("splendid", "Corrects spelling and commas.")
    assert stocked.route(asked).skill == "splendid"


@pytest.mark.parametrize(
    "asked",
    [
        "who owns /splendid/old/keys.txt on this server",
        "copy the log to /splendid and start again",
        "why does the /splendid endpoint time out",
        "POST /splendid answers 500",
        "why is $SPLENDID empty in cron",
    ],
)
def test_a_path_or_a_variable_is_not_a_call(stocked, asked):
    stocked.add("splendid", "Corrects spelling and commas.")
    assert stocked.route(asked).status == "no_match"


@pytest.mark.parametrize("field", ["keywords", "aliases", "capabilities", "use_when", "objects"])
def test_one_word_of_a_phrase_earns_nothing(stocked, field):
    stocked.add("reviewer", "Reads changes.", **{field: ["pull request"]})
    assert confidence_in(stocked.route("pull the rope"), "reviewer") == 0
    assert confidence_in(stocked.route("this pull request"), "reviewer") > 0


def test_covering_one_of_several_objects_is_no_mismatch(stocked):
    stocked.add("shrink", "Compresses.", keywords=["compress"], objects=["photo"])
    stocked.add("mailer", "Sends.", objects=["newsletter"])
    both = stocked.route("compress the photo for the newsletter")
    assert both.skills == ["shrink"]
    assert "does not work on" not in both.reason
    foreign = stocked.route("compress the newsletter")
    assert foreign.skill != "shrink"
    assert any("does not work on 'newsletter'" in entry.reason for entry in foreign.ranking)


JOBS = {
    "pdf": "merge the PDF documents",
    "charts": "plot the numbers as a bar chart",
    "sql-tuning": "speed up the slow SQL query",
    "release-notes": "draft the release notes",
}


@pytest.mark.parametrize("joint", [" and ", ", then ", "; ", ". "])
@pytest.mark.parametrize("names", [["pdf", "charts"], ["charts", "sql-tuning", "pdf"]])
def test_several_jobs_give_a_plan_in_the_order_of_their_objects(stocked, names, joint):
    for order in (names, names[::-1]):
        answer = stocked.route(joint.join(JOBS[name] for name in order))
        assert (answer.status, answer.skill, answer.skills) == ("matched", order[0], order)


def test_a_plan_has_at_most_three_skills(stocked):
    plan = stocked.route(" and ".join(JOBS.values())).skills
    assert len(plan) == 3
    assert plan == [name for name in JOBS if name in plan]


def test_one_job_with_details_is_no_plan(stocked):
    assert stocked.route("merge and rotate the PDF documents").skills == ["pdf"]
    assert stocked.route("Merge these PDF documents. They have bar charts.").skills == ["pdf"]
