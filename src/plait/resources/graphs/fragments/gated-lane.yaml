# Give it a `worktree`. `tools` is a list, and must allow `git add`, `git commit` and the checks.
fragment: gated-lane
description: Develops, checks and reviews one task, and opens a pull request only if all of it passes.
substitutions: [repo, task, tools, checks, verify_command, focus, publish]
exit: pr
nodes:
  - id: dev
    prompt: |
      {{ with.task }}

      This directory is your own copy of the repository {{ with.repo }}. Stay in it, on this branch.
      An earlier round may have begun. Commit your work, leave `git status` clean, and do not push.

      What was wrong with the last round, if there was one:
      {{ feedback.e2e }}
      {{ feedback.review }}
    timeout: 45m
    allowed_tools: "{{ with.tools }}"
    success_check:
      verify:
        # A file that is not committed would be tested, and then missing from the pull request.
        command: |
          left=$(git status --porcelain --untracked-files=normal) || exit 1
          [ -z "$left" ] || { printf 'Not committed:\n%s\n' "$left"; exit 1; }
    retry: {max: 1, on: [verify_failed]}

  - id: e2e
    depends_on: [dev]
    use: e2e-verify
    with:
      checks: "{{ with.checks }}"
      verify_command: |
        git diff --quiet HEAD -- || { echo 'Files were changed after the commit.'; exit 1; }
        {{ with.verify_command }}
    allowed_tools: "{{ with.tools }}"
    prove: true
    feedback: {rerun: dev, max: 1}

  - id: review
    depends_on: [e2e]
    use: review-style
    with:
      diff: "`git log --patch HEAD --not --remotes`"
      focus: |
        {{ with.focus }}
        It must do this task: {{ with.task }}
    feedback: {rerun: dev, max: 1}

  - id: pr
    depends_on: [review]
    use: pr-publish
    with: {publish: "{{ with.publish }}"}
    success_check:
      result_matches: 'https?://\S+/pull/\d+'
      verify:
        command: |
          tip=$(git rev-parse HEAD) || exit 1
          gh pr list --limit 200 --json headRefOid --jq '.[].headRefOid' | grep -qx "$tip" ||
            { echo "No open pull request is at $tip."; exit 1; }
