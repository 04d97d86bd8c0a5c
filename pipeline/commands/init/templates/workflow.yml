name: Experiments

on: pull_request

permissions:
  contents: read

env:
  BASE: ${{ github.event.pull_request.base.sha }}

jobs:
  review:
    # This runs nothing of the pull request's, so perfplan comes from the base's requirements.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install perfplan
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
          cd "$RUNNER_TEMP/base"
          pip install -r requirements.txt
      - name: Review
        run: perfplan review --base "$BASE" >>"$GITHUB_STEP_SUMMARY"
      - name: Validate
        if: ${{ !cancelled() }}
        run: perfplan validate . --github

  gate:
    # This runs the pull request's code. Shared runners are noisy, and a noisy case passes as inconclusive.
    needs: review
    runs-on: ubuntu-latest
    strategy:
      matrix:
        experiment: [profiles/example.yaml]
    env:
      EXPERIMENT: ${{ matrix.experiment }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - name: Measure the base and the change, and compare them
        shell: bash
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
          perfplan run "$EXPERIMENT" --results "$RUNNER_TEMP/new"
          [ -e "$RUNNER_TEMP/base/$EXPERIMENT" ] || exit 0
          perfplan run "$RUNNER_TEMP/base/$EXPERIMENT" --results "$RUNNER_TEMP/old"
          perfplan compare "$RUNNER_TEMP"/old/*/001 "$RUNNER_TEMP"/new/*/001 --fail-above 5% --markdown |
            tee -a "$GITHUB_STEP_SUMMARY"
