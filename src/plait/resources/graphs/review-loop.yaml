# yaml-language-server: $schema=plait.schema.json
# Implements a task, then tests and reviews it. The changes stay in your checkout, uncommitted.
#   plait run graphs/review-loop.yaml --input repo=. --input 'task=Fix the failing test'
name: review-loop
inputs:
  repo: {description: The checkout to work in}
  task: {description: What to do}
  test: {default: auto, description: The command that must pass; auto finds the usual one}
defaults: {cwd: "{{ inputs.repo }}"}
nodes:
  - {id: suite, use: find-tests, with: {command: "{{ inputs.test }}"}}

  - id: implement
    depends_on: [suite]
    use: develop
    with:
      task: "{{ inputs.task }}"
      test: "{{ outputs.suite }}"
      feedback: "{{ feedback.test }} {{ feedback.review }}"

  - id: test
    depends_on: [implement]
    run: sh {{ artifacts.suite }}
    prove: true
    feedback: {rerun: implement, max: 2}

  - id: review
    depends_on: [test]
    use: review-style
    with:
      diff: "`git diff HEAD`, and the new files that `git status` lists"
      focus: |
        Above all, it must do this task correctly and in full: {{ inputs.task }}
        Its author says: {{ artifacts.implement | inline }}
    feedback: {rerun: implement, max: 2}
