fragment: find-tests
description: Prints the test command, or fails before anything is spent. Its artifact is a script.
substitutions: [command]
node:
  env: {GIVEN: "{{ with.command }}"}
  run: |
    found() { printf '%s' "$1"; exit 0; }
    case $GIVEN in auto) ;; *[![:space:]]*) found "$GIVEN" ;; esac
    grep -qs '^test *:' Makefile && found 'make test'
    [ -f scripts/test ] && [ -x scripts/test ] && found 'scripts/test'
    if grep -qs '"test" *:' package.json && ! grep -q 'no test specified' package.json; then
      [ -f pnpm-lock.yaml ] && found 'pnpm test'
      [ -f yarn.lock ] && found 'yarn test'
      found 'npm test'
    fi
    [ -f Cargo.toml ] && found 'cargo test'
    [ -f go.mod ] && found 'go test ./...'
    [ -x gradlew ] && found './gradlew test'
    [ -f pom.xml ] && found 'mvn test'
    [ -f mix.exs ] && found 'mix test'
    [ -f Gemfile ] && [ -d spec ] && found 'bundle exec rspec'
    [ -f Gemfile ] && [ -f Rakefile ] && found 'bundle exec rake test'
    if [ -f pyproject.toml ] || [ -f setup.py ] || [ -f pytest.ini ]; then
      [ -x .venv/bin/pytest ] && found '.venv/bin/pytest'
      [ -f uv.lock ] && found 'uv run pytest'
      command -v pytest >/dev/null && found 'pytest'
    fi
    echo "Found no test command. Start again with --input 'test=COMMAND'." >&2
    exit 1
