# yaml-language-server: $schema=plait.schema.json
# Takes two tasks to two pull requests, each in a lane of its own. Type it inside the repository:
#   plait run graphs/backlog-batch.yaml --input repo=. --input 'checks_command=make test' --input task_a=... --input task_b=...
name: backlog-batch
inputs:
  repo: {description: The repository; it must be the one in which you type the command}
  checks_command: {description: The command that must pass in each lane}
  task_a: {description: The first task}
  task_b: {description: The second task}
  setup: {default: "true", description: A command that installs dependencies in a new lane}
on_fail: continue
worktree_setup: "{{ inputs.setup }}"
nodes:
  - id: ready
    env: {REPO: "{{ inputs.repo }}", CHECKS: "{{ inputs.checks_command }}"}
    run: |
      set -e
      repository() { git -C "$1" rev-parse --path-format=absolute --git-common-dir; }
      if [ "$(repository "$REPO")" != "$(repository .)" ]; then
        echo "Lanes are made in the repository where plait run is typed. Type it in $REPO." >&2
        exit 1
      fi
      case $CHECKS in *[![:space:]]*) ;; *) echo 'checks_command is blank.' >&2; exit 1 ;; esac
      git remote get-url origin >/dev/null
      gh repo view --json nameWithOwner >&2

  - id: a
    depends_on: [ready]
    worktree: a
    use: gated-lane
    with: &lane
      task: "{{ inputs.task_a }}"
      repo: "{{ inputs.repo }}"
      tools: [
        Read, Glob, Grep, Edit, Write,
        "Bash(git add *)", "Bash(git commit *)", "Bash(git mv *)", "Bash(git rm *)",
        "Bash(git status *)", "Bash(git diff *)", "Bash(git log *)", "Bash(git show *)",
        "Bash(make *)", "Bash(npm test *)", "Bash(npm run *)", "Bash(pnpm test *)",
        "Bash(yarn test *)", "Bash(cargo *)", "Bash(go *)", "Bash(pytest *)",
        "Bash(python3 -m pytest *)", "Bash(.venv/bin/pytest *)", "Bash(uv run pytest *)",
        "Bash(./gradlew *)", "Bash(mvn *)", "Bash(mix test *)", "Bash(bundle exec rspec *)",
        "Bash(bundle exec rake *)", "Bash(scripts/test *)",
      ]
      checks: |
        Confirm that it does what the task asked: run it if you can, and read it if you cannot.
        You need not run `{{ inputs.checks_command }}`, which is run for you next.
      verify_command: "{{ inputs.checks_command }}"
      focus: It must be correct, have tests, and hold nothing unrelated.
      publish: Push this branch with `git push -u origin HEAD`, and open a pull request for it.

  - id: b
    depends_on: [ready]
    worktree: b
    use: gated-lane
    with:
      <<: *lane
      task: "{{ inputs.task_b }}"
