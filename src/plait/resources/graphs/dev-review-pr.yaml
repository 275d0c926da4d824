# yaml-language-server: $schema=plait.schema.json
# Develops on a new branch, tests, has two reviews at once, and opens a pull request.
#   plait run graphs/dev-review-pr.yaml --input repo=.
name: dev-review-pr
inputs:
  repo: {description: The checkout to work in}
  task:
    default: Do the first open item in TODO.md, or else the clearest TODO comment in the code
    description: What to do
  test: {default: auto, description: The command that must pass; auto finds the usual one}
defaults: {cwd: "{{ inputs.repo }}"}
nodes:
  - {id: suite, use: find-tests, with: {command: "{{ inputs.test }}"}}

  - id: start
    depends_on: [suite]
    use: start-work
    with:
      checkout: |
        git remote get-url origin
        gh repo view --json nameWithOwner
        git switch --create "plait/$PLAIT_RUN_ID/work"

  - id: dev
    depends_on: [start]
    use: develop
    with:
      task: "{{ inputs.task }}"
      test: "{{ outputs.suite }}"
      feedback: "{{ feedback.test }} {{ feedback.security }} {{ feedback.style }}"

  - id: commit
    depends_on: [dev]
    use: commit-work
    with:
      branch: "{{ outputs.start.branch }}"
      since: "{{ outputs.start.base }}"
      message: "{{ inputs.task }}"

  - id: test
    depends_on: [commit]
    run: sh {{ artifacts.suite }}
    prove: true
    feedback: {rerun: dev, max: 2}

  - id: security
    depends_on: [test]
    use: review-security
    with:
      diff: "`git diff {{ outputs.start.base }} HEAD`"
      evidence: "`{{ outputs.suite }}` passes."
    feedback: {rerun: dev, max: 2}

  - id: style
    depends_on: [test]
    use: review-style
    with:
      diff: "`git diff {{ outputs.start.base }} HEAD`"
      focus: "Above all, it must do this task correctly and in full: {{ inputs.task }}"
    feedback: {rerun: dev, max: 2}

  - id: pr
    depends_on: [security, style]
    use: open-pr
    with:
      branch: "{{ outputs.start.branch }}"
      commit: "{{ outputs.commit }}"
      text: "{{ inputs.task }}"
      options: ""
