# For `dsh plugin add`. Without a `config.argv`, the plugin looks for `plait` on PATH.
- insert:
    - id: plait
      name: dsh-plait
