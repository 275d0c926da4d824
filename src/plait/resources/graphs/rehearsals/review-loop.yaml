suite: make test
implement:
  - Names are now trimmed.
  - An empty name is now accepted.
  - Added a test for a name that is all spaces.
test:
  - {exit: 1, reply: "1 failed: an empty name raises an error"}
  - 12 passed
review:
  - No test covers a name that is all spaces.
  - LGTM
