fragment: start-work
description: Switches a clean checkout to the branch to work on, and gives that branch and its tip.
substitutions: [checkout]
node:
  # Everything in the checkout is committed later, so none of it may be the user's own work.
  run: |
    set -e
    changes=$(git status --porcelain --untracked-files=normal)
    if [ -n "$changes" ]; then
      printf '%s\nCommit, stash or ignore these files first.\n' "$changes" >&2
      exit 1
    fi
    {
      {{ with.checkout }}
    } >&2
    branch=$(git symbolic-ref --short HEAD)
    base=$(git rev-parse --verify HEAD)
    printf '{"branch": "%s", "base": "%s"}' "$branch" "$base"
  output_schema:
    type: object
    required: [branch, base]
    properties: {branch: {type: string}, base: {type: string}}
