# yaml-language-server: $schema=plait.schema.json
# Does each task of TODO.md in a lane of its own, merges them, and asks before the pull request.
#   plait run graphs/fix-tasks.yaml --input 'test=make test'
name: fix-tasks
inputs:
  test: {default: pytest -q, description: The command that must pass}
budget_usd: 20
on_fail: continue
nodes:
  - id: plan
    prompt: Split TODO.md into independent tasks.
    permission_mode: plan
    allowed_tools: [Read, Glob, Grep]
    model: haiku
    output_schema:
      type: object
      required: [tasks]
      properties: {tasks: {type: array, items: {type: string}}}
  - id: lanes
    depends_on: [plan]
    for_each: "{{ outputs.plan.tasks }}"
    worktree: lane
    nodes:
      - id: impl
        prompt: "Do this and commit it: {{ item }} {{ feedback.test }} {{ feedback.review }}"
        allowed_tools: [Read, Edit, Write, "Bash(git *)"]
        may_ask: true
      - id: test
        depends_on: [impl]
        run: "{{ inputs.test }}"
        prove: true
        feedback: {rerun: impl, max: 3}
      - id: review
        depends_on: [test]
        runtime: codex
        permission_mode: plan
        prompt: "Review this branch against: {{ item }}. Start with LGTM if it is sound."
        success_check: {exit_zero: true, result_matches: ^LGTM}
        feedback: {rerun: impl, max: 2}
  - {id: combine, type: merge, depends_on: [lanes], worktree: result, on_conflict: skip}
  - {id: final, depends_on: [combine], worktree: result, run: "{{ inputs.test }}", prove: true}
  - {id: ok, type: gate, depends_on: [final], prompt: Open the pull request?}
  - id: pr
    depends_on: [ok]
    worktree: result
    run: |
      git push -u origin HEAD || exit
      # Where Plait cannot see the run, as on a worker, the commits describe the change.
      report=$(plait report "$PLAIT_RUN_ID") || exec gh pr create --fill
      gh pr create --fill --body "$report"
