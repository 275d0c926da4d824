fragment: review-security
description: A read-only security review, which fails on a finding.
substitutions: [diff, evidence]
node:
  prompt: |
    Review this change for security: {{ with.diff }}

    Look for injection, missing access checks, leaked secrets and unsafe use of outside input.
    What is known so far: {{ with.evidence }}

    Change nothing and write no plan. List each real flaw with its file, line and fix.
    Only if you read the change and found none, make your last line just LGTM.
  permission_mode: plan
  allowed_tools: [
    Read, Glob, Grep,
    "Bash(git status *)", "Bash(git diff *)", "Bash(git log *)", "Bash(git show *)",
  ]
  success_check: {exit_zero: true, result_matches: '(^|\n)[*`]*LGTM[*`.]*\s*$'}
