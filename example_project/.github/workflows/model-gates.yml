name: Model gates

on:
  pull_request:
  merge_group: # a merge queue waits for required checks on this event

permissions:
  contents: read
  pull-requests: write # only to post the report

concurrency:
  group: model-gates-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gates:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # brings the target branch, whose baselines are the bar
          persist-credentials: false

      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"

      - name: Install
        env:
          # Write it here: a pull request from a fork gets no repository variables or secrets.
          MODELGATE_URL: ""
        run: pip install "pytest-modelgate[example] @ ${MODELGATE_URL:?in the workflow, set this to the git+https URL of pytest-modelgate}"

      # The plugin writes the job's summary and annotates the failing tests by itself.
      - name: Judge the model against the target branch
        env:
          QUEUE_BASE: ${{ github.event.merge_group.base_sha }} # a merge queue has no GITHUB_BASE_REF
        run: >-
          pytest --modelgate-baseline-ref="${QUEUE_BASE:-origin/$GITHUB_BASE_REF}"
          --modelgate-report=reports/gates.html
          --modelgate-report=reports/gates.md
          --modelgate-report=reports/gates.json

      - name: Keep the reports
        if: ${{ !cancelled() && hashFiles('reports/*') }}
        uses: actions/upload-artifact@v7
        with:
          name: model-gates
          path: reports/

      # A fork's token cannot write, so its pull request gets only the summary.
      - name: Post the report on the pull request
        if: ${{ !cancelled() && hashFiles('reports/gates.md') && github.event_name == 'pull_request' && !github.event.pull_request.head.repo.fork }}
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file reports/gates.md --edit-last --create-if-none
