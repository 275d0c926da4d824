plan: {tasks: [Trim names, Add a search by name, Document the options]}
impl: Done and committed.
test: 12 passed
lanes/0/test:
  - {exit: 1, reply: "1 failed: an empty name raises an error"}
  - 12 passed
review: LGTM
lanes/1/review: [The name is pasted into the SQL query., LGTM]
final: 14 passed
pr: https://example.com/you/project/pull/1
