# Runs this project's tests with `repromatrix test`: on four torch releases for each pull
# request, and on torch's nightly each night.
name: torch-tests

on:
  pull_request:
  schedule:
    # Off the hour, when GitHub drops the most runs.
    - cron: "41 4 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: torch-tests-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

env:
  REPROMATRIX: repromatrix @ SOURCE
  # Left empty, this is the versions of matrix.yaml, or else four evenly spaced releases, from the
  # oldest to the newest that the project allows. Each release that you name, as in
  # "2.6,2.8,latest", costs one run of the suite or two.
  SUPPORTED: ""
  # The newest release tells whether a failure is the nightly's doing.
  UPCOMING: latest,nightly

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          # A build may take its version from the tags.
          fetch-depth: 0
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          enable-cache: false
      - name: Run the tests on each torch
        # A pull request fails only for what its base branch does not fail for.
        run: |
          run_tests() {
            uvx --from "$REPROMATRIX" repromatrix test ${torch:+--torch "$torch"} \
              --cuda cpu --backend local --max-disk 10GB "$@"
          }
          gate=(--reports "$RUNNER_TEMP/report" --fail-on "reproduces,error")
          if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
            torch=$UPCOMING
            run_tests "${gate[@]}"
            exit
          fi
          torch=$SUPPORTED
          run_tests "${gate[@]}" && exit
          # The checkout is a merge, whose first parent is the base branch.
          base=$RUNNER_TEMP/base/${PWD##*/}
          git worktree add --detach "$base" HEAD^
          (cd "$base" && run_tests --no-confirm --reports "$RUNNER_TEMP/baseline") || true
          # This reuses the results from above.
          run_tests "${gate[@]}" --baseline "$RUNNER_TEMP/baseline/status.json"
      - name: Write the summary
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/report/summary.md" >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: torch-tests-${{ github.run_attempt }}
          path: ${{ runner.temp }}/report
