- id: plait-context-lint
  name: Lint agent context files
  description: Checks skills, commands, agents, rules, CLAUDE.md and AGENTS.md.
  entry: plait context lint
  language: python
  # Removing or renaming any file can break a link or an import, so it checks the whole project.
  pass_filenames: false
  always_run: true
  # Warnings leave the exit code at 0, and would otherwise go unseen.
  verbose: true
