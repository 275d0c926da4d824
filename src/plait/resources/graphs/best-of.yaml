# yaml-language-server: $schema=plait.schema.json
# Three models try one task, each in a lane. The first whose pass leaves no doubt is kept.
#   plait run graphs/best-of.yaml --input task="Reject empty names"
name: best-of
inputs:
  task: {description: What to do}
  test: {default: pytest -q, description: The command that must pass}
budget_usd: 15
nodes:
  - id: try
    for_each: [haiku, sonnet, opus]
    # An item with a doubt is taken only when no other passes, and a proven one comes first.
    need: 1
    worktree: try
    nodes:
      - id: dev
        use: develop
        with: {task: "{{ inputs.task }}", test: "{{ inputs.test }}", feedback: "{{ feedback.test }}"}
        model: "{{ item }}"
        commit: true
      - id: test
        depends_on: [dev]
        run: "{{ inputs.test }}"
        prove: true
        feedback: {rerun: dev, max: 2}
  - {id: keep, type: merge, depends_on: [try], worktree: result}
