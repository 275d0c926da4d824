# yaml-language-server: $schema=plait.schema.json
# Two small calls that show whether an agent can write a file and hand over to another.
#   plait run graphs/haiku-smoke.yaml --input dir="$(mktemp -d)"
name: haiku-smoke
inputs:
  dir: {description: An existing folder in which to write haiku.txt}
defaults: {cwd: "{{ inputs.dir }}", timeout: 3m}
nodes:
  - id: write
    prompt: Write a new haiku about rope to haiku.txt in this directory, and reply with it.
    allowed_tools: [Read, Write]
    success_check:
      # A file left by an old run proves nothing.
      verify: {command: find haiku.txt -size +0 -mmin -5 | grep .}
    retry: {max: 1, on: [verify_failed]}

  - id: critique
    depends_on: [write]
    prompt: |
      Criticise this haiku in two sentences, then give it a score in the form 3/5.
      {{ artifacts.write | inline }}
    allowed_tools: []
    success_check: {exit_zero: true, result_matches: '[0-5] ?/ ?5'}
