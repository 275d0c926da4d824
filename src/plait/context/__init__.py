"""What agents' context files cost, and whether they are sound.

`cost.session_cost(cwd)` gives a `Ledger`, whose `skills` has the cost of each skill.
`lint.findings_for(skills)` gives each skill's findings.
"""
