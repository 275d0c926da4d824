start: {branch: topic, base: a1b2c3d}
suite: make test
wait: "The lint check failed. One comment: trim the name."
triage:
  - "Fixed the lint error and trimmed the name.\nREADY"
  - "Fixed the lint error and trimmed the name, which may be empty.\nREADY"
commit: [b2c3d4e, c3d4e5f]
test:
  - {exit: 1, reply: "1 failed: an empty name raises an error"}
  - 12 passed
push: a1b2c3d..c3d4e5f -> topic
recheck: CI is green at c3d4e5f.
merge: Merged.
