fragment: review-style
description: A read-only review of clarity and fit, which fails on a finding.
substitutions: [diff, focus]
node:
  prompt: |
    Review this change for clarity and for fit with the code around it: {{ with.diff }}

    {{ with.focus }}

    Change nothing and write no plan. List what must be fixed, with file and line; skip mere taste.
    Only if you read the change and nothing must be fixed, make your last line just LGTM.
  permission_mode: plan
  allowed_tools: [
    Read, Glob, Grep,
    "Bash(git status *)", "Bash(git diff *)", "Bash(git log *)", "Bash(git show *)",
  ]
  success_check: {exit_zero: true, result_matches: '(^|\n)[*`]*LGTM[*`.]*\s*$'}
