fragment: commit-work
description: Commits everything and prints the commit. Fails if it has the same files as `since`.
substitutions: [branch, since, message]
node:
  env: {BRANCH: "{{ with.branch }}", SINCE: "{{ with.since }}", MESSAGE: "{{ with.message }}"}
  run: |
    set -e
    if [ "$(git symbolic-ref --short HEAD)" != "$BRANCH" ]; then
      echo "The checkout has left $BRANCH. Switch back, then resume with --retry-failed." >&2
      exit 1
    fi
    git add --all
    git diff --cached --quiet || git commit --quiet --message "$MESSAGE" >&2
    if [ -n "$SINCE" ] && git diff --quiet "$SINCE" HEAD --; then
      echo 'Nothing was changed.' >&2
      exit 1
    fi
    printf '%s' "$(git rev-parse HEAD)"
