# yaml-language-server: $schema=plait.schema.json
# Applies review comments to a branch, and pushes once the tests and a second agent agree.
#   plait run graphs/apply-flags.yaml --input repo=. --input branch=topic --input-file flags=review.txt
name: apply-flags
inputs:
  repo: {description: The checkout to work in}
  branch: {description: The branch on origin that was reviewed}
  flags: {description: The review comments}
  test: {default: auto, description: The command that must pass; auto finds the usual one}
defaults: {cwd: "{{ inputs.repo }}"}
nodes:
  - id: start
    use: start-work
    env: {BRANCH: "{{ inputs.branch }}"}
    with:
      checkout: |
        git fetch origin "+refs/heads/$BRANCH:refs/remotes/origin/$BRANCH"
        git switch -- "$BRANCH"
        git merge --ff-only "refs/remotes/origin/$BRANCH"

  - {id: suite, depends_on: [start], use: find-tests, with: {command: "{{ inputs.test }}"}}

  - id: apply
    depends_on: [suite]
    use: develop
    with:
      task: |
        Address each of these review comments, and change nothing else:
        {{ inputs.flags }}
      test: "{{ outputs.suite }}"
      feedback: "{{ feedback.test }} {{ feedback.check }}"

  - id: commit
    depends_on: [apply]
    use: commit-work
    with:
      branch: "{{ outputs.start.branch }}"
      since: "{{ outputs.start.base }}"
      message: Address review comments

  - id: test
    depends_on: [commit]
    run: sh {{ artifacts.suite }}
    prove: true
    feedback: {rerun: apply, max: 2}

  - id: check
    depends_on: [test]
    use: review-style
    with:
      diff: "`git diff {{ outputs.start.base }} HEAD`"
      focus: |
        Above all, it must address every one of these comments:
        {{ inputs.flags }}
    feedback: {rerun: apply, max: 2}

  - id: push
    depends_on: [check]
    env: {BRANCH: "{{ outputs.start.branch }}", COMMIT: "{{ outputs.commit }}"}
    run: git push origin "$COMMIT:refs/heads/$BRANCH"
