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
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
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
    # This runs the pull request's code. Both sides take turns on one runner, so that its noise falls on them alike.
    needs: review
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        experiment: [profiles/example.yaml]
    env:
      EXPERIMENT: ${{ matrix.experiment }}
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: recursive
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install and permit the profiler
        run: |
          sudo apt-get update
          sudo apt-get install --yes linux-tools-common "linux-tools-$(uname -r)"
          sudo sysctl -w kernel.perf_event_paranoid=1 kernel.kptr_restrict=0
      - name: Install perfplan
        # Install no code of the project here. Each side gets its own, from the experiment's `build` or PYTHONPATH.
        run: pip install -r requirements.txt
      - name: Measure the base and the change, and compare them
        shell: bash
        run: |
          if git cat-file -e "$BASE:$EXPERIMENT"; then
            perfplan run "$EXPERIMENT" --against "$BASE" --fail-above 5% --markdown | tee -a "$GITHUB_STEP_SUMMARY"
          else
            echo "$EXPERIMENT is new, so it is run but not compared." >>"$GITHUB_STEP_SUMMARY"
            perfplan run "$EXPERIMENT" --set compare.fail-above=null
          fi
