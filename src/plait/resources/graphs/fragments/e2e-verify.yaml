fragment: e2e-verify
description: The parent's session tries its own work, and then Plait runs a command that must pass.
substitutions: [checks, verify_command]
node:
  handoff: session
  prompt: |
    Check the work that you just did, and change no file:
    {{ with.checks }}

    Report what you ran and saw. If every check held, make your last line just PASS.
    If one failed or could not be made, make it FAIL.
  allowed_tools: [
    Read, Glob, Grep,
    "Bash(git status *)", "Bash(git diff *)", "Bash(git log *)", "Bash(git show *)",
    "Bash(make *)", "Bash(npm test *)", "Bash(npm run *)", "Bash(pnpm test *)",
    "Bash(yarn test *)", "Bash(cargo *)", "Bash(go *)", "Bash(pytest *)",
    "Bash(python3 -m pytest *)", "Bash(.venv/bin/pytest *)", "Bash(uv run pytest *)",
    "Bash(./gradlew *)", "Bash(mvn *)", "Bash(mix test *)", "Bash(bundle exec rspec *)",
    "Bash(bundle exec rake *)", "Bash(scripts/test *)",
  ]
  success_check:
    exit_zero: true
    result_matches: '(^|\n)[*`]*PASS[*`.]*\s*$'
    verify: {command: "{{ with.verify_command }}", timeout: 10m}
