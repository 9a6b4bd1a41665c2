name: Refresh the catalog

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: catalog

jobs:
  scan:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: python3 scripts/refresh_catalog.py scripts/run catalog
      - name: Open a pull request for the new rows
        env:
          BRANCH: refresh-catalog
          GH_TOKEN: ${{ github.token }}
          TITLE: Add new releases to the catalog
          BODY: >-
            These rows come from `stackwright catalog scan`. CONTRIBUTING.md says what to review.
            Close and reopen this pull request to run CI on it.
        run: |
          git diff --quiet -- catalog && exit 0
          # A pull request that is still open may hold a reviewer's edits.
          open=$(gh pr list --head "$BRANCH" --state open --json number --jq length)
          [[ $open == 0 ]] || exit 0
          git config user.name 'github-actions[bot]'
          git config user.email 'github-actions[bot]@users.noreply.github.com'
          git switch --create "$BRANCH"
          git commit --message "$TITLE" -- catalog
          git push --force origin "$BRANCH"
          gh pr create --head "$BRANCH" --title "$TITLE" --body "$BODY"
