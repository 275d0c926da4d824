suite: make test
start: {branch: plait/rehearsal/work, base: a1b2c3d}
adr: docs/adr/0001-cache-search-results.md
commit-adr: b2c3d4e
implement: [Added the cache., An empty name is now accepted.]
commit: [c3d4e5f, d4e5f6a]
test:
  - {exit: 1, reply: "1 failed: an empty name raises an error"}
  - 12 passed
design/review: The record says that entries expire, but they never do.
design/apply:
  - {reply: Entries now expire., check: fail, check_output: "1 failed: a fresh entry is dropped"}
  - Entries now expire after a minute.
safety/review: The cache key leaves out the user.
safety/apply: The key now holds the user.
polish/review: I found no fault.
polish/apply: There was nothing to fix.
commit-rest: e5f6a7b
pr: https://example.com/you/project/pull/1
