fragment: pr-publish
description: An agent opens a pull request as it is told, and passes on the URL.
substitutions: [publish]
node:
  prompt: |
    {{ with.publish }}

    Never force a push or merge. If the pull request is already open, push to it and open no other.
    Make your last line just its URL. If you could not publish, say why and give no URL.
  allowed_tools: [
    Read, "Bash(git branch --show-current)", "Bash(git rev-parse *)", "Bash(git push *)",
    "Bash(git status *)", "Bash(git diff *)", "Bash(git log *)", "Bash(git show *)",
    "Bash(gh pr create *)", "Bash(gh pr view *)", "Bash(gh pr list *)",
  ]
  success_check:
    exit_zero: true
    result_matches: '(^|\n)[*`<]*https?://\S+/pull/\d+[*`>]*\s*$'
