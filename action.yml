name: Swarm
description: Try to prove a pull request wrong, and annotate its diff with what was found.
branding: {icon: shield, color: yellow}

inputs:
  args:
    description: Options of `swarm ci`, quoted as in a shell, such as `--budget 60 --advisory`.
    default: ""
  url:
    description: The address of a farm. Without one, the runner does the work.
    default: ""
  token:
    description: A token of the farm with the scope `submit`. Without one, the runner does the work.
    default: ""

outputs:
  verdict:
    description: accept, reject, review or error. Empty if nothing was verified.
    value: ${{ steps.verify.outputs.verdict }}
  id:
    description: The id of the verification.
    value: ${{ steps.verify.outputs.id }}
  reports:
    description: The folder of swarm.json, swarm.md, swarm.html, swarm.sarif and swarm.xml.
    value: ${{ runner.temp }}/swarm-reports

runs:
  using: composite
  steps:
    # Outside the checkout, so that no module or setting of the pull request is read.
    - id: install
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        lock="$GITHUB_ACTION_PATH/requirements.lock"
        python3 -m venv swarm-venv
        swarm-venv/bin/pip install --quiet "$(grep '^uv==' "$lock")"
        swarm-venv/bin/uv pip install --quiet --python swarm-venv \
          --constraints "$lock" "$GITHUB_ACTION_PATH"

    # Inputs travel as variables, so that no shell reads them.
    - id: verify
      shell: python3 -I {0}
      env:
        ARGUMENTS: ${{ inputs.args }}
        # A pull request from a fork gets no secrets, and is verified on the runner.
        SWARM_URL: ${{ inputs.token && inputs.url || '' }}
        SWARM_TOKEN: ${{ inputs.token }}
      run: |
        import os
        import shlex
        import sys

        try:
            arguments = shlex.split(os.environ["ARGUMENTS"])
        except ValueError as error:
            print(f"::error title=Swarm::The input `args` cannot be read: {error}")
            sys.exit(2)
        temporary = os.environ["RUNNER_TEMP"]
        swarm = f"{temporary}/swarm-venv/bin/swarm"
        os.execv(swarm, [swarm, "ci", "--reports", f"{temporary}/swarm-reports", *arguments])
