fragment: open-pr
description: Pushes one commit as a branch, opens its pull request and prints the URL. No agent.
substitutions: [branch, commit, text, options]
node:
  env: {BRANCH: "{{ with.branch }}", COMMIT: "{{ with.commit }}", TEXT: "{{ with.text }}"}
  # It pushes the commit that was checked, wherever the checkout is by now.
  run: |
    set -e
    git push origin "$COMMIT:refs/heads/$BRANCH" >&2
    url=$(gh pr list --head "$BRANCH" --json url --jq '.[].url')
    if [ -n "$url" ]; then echo "$url"; exit 0; fi
    title=$(printf '%s\n' "$TEXT" | awk 'NF { print substr($0, 1, 100); exit }')
    # Where Plait cannot see the run, as on a worker, the task alone describes the change.
    body=$(printf '%s\n\n' "$TEXT"; plait report "$PLAIT_RUN_ID" || true)
    gh pr create --head "$BRANCH" --title "$title" --body "$body" {{ with.options }}
  success_check: {exit_zero: true, result_matches: 'https?://\S+/pull/\d+'}
