# Copy to .github/workflows/swarm.yml. For OWNER/swarm@REV, write Swarm's repository and a commit.
name: Swarm

on:
  pull_request:
  merge_group:

permissions:
  contents: read

concurrency:
  group: swarm-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verify:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      security-events: write # Only for the last step.
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - id: swarm
        uses: OWNER/swarm@REV
        with:
          url: ${{ vars.SWARM_URL }}
          token: ${{ secrets.SWARM_TOKEN }}

      - if: ${{ !cancelled() && steps.swarm.outputs.verdict }}
        uses: actions/upload-artifact@v4
        with:
          name: swarm
          path: ${{ steps.swarm.outputs.reports }}

      # Code scanning is not on for every private repository.
      - if: ${{ !cancelled() && steps.swarm.outputs.verdict && !github.event.repository.private }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.swarm.outputs.reports }}/swarm.sarif
          category: swarm
