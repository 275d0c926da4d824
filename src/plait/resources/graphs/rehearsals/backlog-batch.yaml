dev: Done and committed.
a/e2e:
  - {reply: PASS, check: fail, check_output: "1 failed: an empty name raises an error"}
  - PASS
a/review: LGTM
a/pr: https://example.com/you/project/pull/1
b/e2e: PASS
b/review: [The new option has no test., LGTM]
b/pr: https://example.com/you/project/pull/2
