# yaml-language-server: $schema=plait.schema.json
# Writes a decision record, builds it, reviews and repairs three times, and opens a draft pull request.
#   plait run graphs/adr-driven-dev.yaml --input repo=. --input 'task=Cache the search results'
name: adr-driven-dev
inputs:
  repo: {description: The checkout to work in}
  task: {description: What to design and build}
  test: {default: auto, description: The command that must pass; auto finds the usual one}
  adr_dir: {default: docs/adr, description: The folder of decision records}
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

  - id: adr
    depends_on: [start]
    prompt: |
      Read the code, then add a short decision record to {{ inputs.adr_dir }} for this task:
      {{ inputs.task }}

      Give the problem, the options, your choice and what it costs. Change nothing else.
      Reply with the file's path.
    allowed_tools: [Read, Glob, Grep, Edit, Write]
    env: {RECORDS: "{{ inputs.adr_dir }}"}
    success_check:
      verify:
        command: |
          git status --porcelain --untracked-files=all -- "$RECORDS" | grep . ||
            { echo "There is no new record in $RECORDS."; exit 1; }
    retry: {max: 1, on: [verify_failed]}

  - id: commit-adr
    depends_on: [adr]
    use: commit-work
    with:
      branch: "{{ outputs.start.branch }}"
      since: "{{ outputs.start.base }}"
      message: "Record the design: {{ inputs.task }}"

  - id: implement
    depends_on: [commit-adr]
    use: develop
    with:
      task: |
        {{ inputs.task }}
        Follow this decision record, and add tests: {{ artifacts.adr | inline }}
      test: "{{ outputs.suite }}"
      feedback: "{{ feedback.test }}"

  - id: commit
    depends_on: [implement]
    use: commit-work
    with:
      branch: "{{ outputs.start.branch }}"
      since: "{{ outputs.commit-adr }}"
      message: "{{ inputs.task }}"

  - id: test
    depends_on: [commit]
    run: sh {{ artifacts.suite }}
    prove: true
    feedback: {rerun: implement, max: 2}

  - id: design
    depends_on: [test]
    use: repair-round
    with: &round
      review_focus: >-
        Read `git diff {{ outputs.start.base }}`.
        Does the code do all that its decision record says, and nothing else?
      review_agent: null
      review_timeout: 20m
      apply_scope: Keep to the decision record in {{ inputs.adr_dir }}, or correct it.
      verify_command: sh {{ artifacts.suite }}

  - id: safety
    depends_on: [design]
    use: repair-round
    with:
      <<: *round
      review_focus: >-
        Read `git diff {{ outputs.start.base }}`.
        Look for bugs, unhandled errors and security flaws.

  - id: polish
    depends_on: [safety]
    use: repair-round
    with:
      <<: *round
      review_focus: >-
        Read `git diff {{ outputs.start.base }}`.
        Look for missing tests, stale docs and needless code.

  # The tests saw the files on disk, so whatever a repair left uncommitted belongs in the branch.
  - id: commit-rest
    depends_on: [polish]
    use: commit-work
    with:
      branch: "{{ outputs.start.branch }}"
      since: "{{ outputs.commit-adr }}"
      message: Address review findings

  # A repair may have weakened the tests since they were proved.
  - id: retest
    depends_on: [commit-rest]
    run: sh {{ artifacts.suite }}
    prove: true

  - id: pr
    depends_on: [retest]
    use: open-pr
    with:
      branch: "{{ outputs.start.branch }}"
      commit: "{{ outputs.commit-rest }}"
      text: |
        {{ inputs.task }}

        Design review: {{ artifacts.design | inline }}

        Safety review: {{ artifacts.safety | inline }}

        Last review: {{ artifacts.polish | inline }}
      options: --draft
