fragment: repair-round
description: A read-only review, then an agent that commits the fixes, then a command that must pass.
substitutions: [review_focus, review_agent, review_timeout, apply_scope, verify_command]
exit: apply
nodes:
  - id: review
    prompt: |
      Review the work on this branch. {{ with.review_focus }}

      Change nothing and write no plan.
      List each fault with its file, line and fix, or say that you found none.
    agent: "{{ with.review_agent }}"
    timeout: "{{ with.review_timeout }}"
    permission_mode: plan
    allowed_tools: [
      Read, Glob, Grep,
      "Bash(git status *)", "Bash(git diff *)", "Bash(git log *)", "Bash(git show *)",
    ]
    success_check: {exit_zero: true, result_matches: '\S'}

  - id: apply
    depends_on: [review]
    prompt: |
      Fix the faults in the review below, if it has any. {{ with.apply_scope }}
      Commit the files that you change, by name, and do not push. Do not weaken the tests.
      Say what you fixed, and why you left anything.

      {{ artifacts.review | inline }}
    timeout: 45m
    allowed_tools: [
      Read, Glob, Grep, Edit, Write,
      "Bash(git add *)", "Bash(git commit *)", "Bash(git mv *)", "Bash(git rm *)",
      "Bash(git status *)", "Bash(git diff *)", "Bash(git log *)", "Bash(git show *)",
      "Bash(make *)", "Bash(npm test *)", "Bash(npm run *)", "Bash(pnpm test *)",
      "Bash(yarn test *)", "Bash(cargo *)", "Bash(go *)", "Bash(pytest *)",
      "Bash(python3 -m pytest *)", "Bash(.venv/bin/pytest *)", "Bash(uv run pytest *)",
      "Bash(./gradlew *)", "Bash(mvn *)", "Bash(mix test *)", "Bash(bundle exec rspec *)",
      "Bash(bundle exec rake *)", "Bash(scripts/test *)",
    ]
    success_check:
      verify: {command: "{{ with.verify_command }}", timeout: 10m}
    retry: {max: 1, on: [verify_failed]}
