name: demo
inputs:
  python: {default: python3, description: The interpreter that runs the test}
budget_usd: 1
defaults: {model: haiku}
nodes:
  - id: implement
    prompt: |
      Make the test in test_slug.py pass by changing slug.py, and nothing else.
      {{ feedback.review }}
    allowed_tools: [Read, Edit, Write]
    success_check:
      verify: {command: "{{ inputs.python }} -B -m unittest"}
    prove: strict
    retry: {max: 2, on: [verify_failed]}

  - id: review
    depends_on: [implement]
    prompt: |
      Read slug.py. A slug must never start or end with a hyphen, whatever the title.
      If that holds, start your reply with LGTM. If not, say in one line what to change.
    allowed_tools: [Read]
    success_check: {exit_zero: true, result_matches: ^LGTM}
    feedback: {rerun: implement, max: 1}
