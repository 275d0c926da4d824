# yaml-language-server: $schema=plait.schema.json
# Does your task on a new branch, tests, has two reviews at once, and opens a draft pull request.
#   plait run graphs/self-dev.yaml --input repo=. --input 'task=Add a search by name'
name: self-dev
inputs:
  repo: {description: The checkout to work in}
  task: {description: What to do}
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
      options: --draft
