# Swarm reads this file from the base commit, so a patch cannot change the rules it is judged by.
# Every key is optional. To try a change before you commit it:
#   swarm verify --policy .swarm/gates.yaml
verification:
  intent:
    required: true          # a patch needs a test that fails without it
  mutation:
    failBelow: 0.6          # the share of mutants of the changed lines that the tests must catch
    warnBelow: 0.8
  composite:
    threshold: 0.7          # a lower score asks for review

  # Adopt it step by step: each falsifier can block, advise or be off, also by path.
  # falsifiers:
  #   mutation: advise
  #   property:
  #     mode: block
  #     paths:
  #       "legacy/**": off

  # By default the environment is built from the project's own files.
  # environment:
  #   python: "3.12"
  #   directory: backend
  #   variables:
  #     DJANGO_SETTINGS_MODULE: app.settings
  # tests:
  #   args: ["-m", "not slow"]

  # The project's own gates. Only a failure that the base does not have counts.
  # commands:
  #   types:
  #     run: mypy .

  # A patch that touches one of these needs a person's review.
  # protected:
  #   - "migrations/**"
