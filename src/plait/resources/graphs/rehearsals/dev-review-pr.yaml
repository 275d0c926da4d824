suite: make test
start: {branch: plait/rehearsal/work, base: a1b2c3d}
dev:
  - Added the search by name.
  - An empty name is now accepted.
  - The query now has parameters, and its helper has a clearer name.
commit: [b2c3d4e, c3d4e5f, d4e5f6a]
test:
  - {exit: 1, reply: "1 failed: an empty name raises an error"}
  - 12 passed
# Both object in the same round, which costs one rerun.
security: [The name is pasted into the SQL query., LGTM]
style: [The helper called do_it needs a name that says what it does., LGTM]
pr: https://example.com/you/project/pull/1
