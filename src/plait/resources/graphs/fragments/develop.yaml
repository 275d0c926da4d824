fragment: develop
description: An agent that edits files and runs the usual test tools, and leaves git to Plait.
substitutions: [task, test, feedback]
node:
  prompt: |
    {{ with.task }}

    Work in this directory, where an earlier round may have begun. Do not commit or push.
    When you finish, `{{ with.test }}` is run for you and must pass. Do not weaken the tests.
    Reply with a summary of what you changed.

    What was wrong with the last round, if there was one:
    {{ with.feedback }}
  timeout: 45m
  may_ask: true
  allowed_tools: [
    Read, Glob, Grep, Edit, Write, "Bash(git mv *)", "Bash(git rm *)",
    "Bash(git status *)", "Bash(git diff *)", "Bash(git log *)", "Bash(git show *)",
    "Bash(make *)", "Bash(npm test *)", "Bash(npm run *)", "Bash(pnpm test *)",
    "Bash(yarn test *)", "Bash(cargo *)", "Bash(go *)", "Bash(pytest *)",
    "Bash(python3 -m pytest *)", "Bash(.venv/bin/pytest *)", "Bash(uv run pytest *)",
    "Bash(./gradlew *)", "Bash(mvn *)", "Bash(mix test *)", "Bash(bundle exec rspec *)",
    "Bash(bundle exec rake *)", "Bash(scripts/test *)",
  ]
