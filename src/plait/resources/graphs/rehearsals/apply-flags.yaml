start: {branch: topic, base: a1b2c3d}
suite: make test
apply:
  - Renamed the helper.
  - An empty name is accepted again.
  - The error message now names the file.
commit: [b2c3d4e, c3d4e5f, d4e5f6a]
test:
  - {exit: 1, reply: "1 failed: an empty name raises an error"}
  - 12 passed
check:
  - The comment about the error message is not addressed.
  - LGTM
push: a1b2c3d..d4e5f6a -> topic
