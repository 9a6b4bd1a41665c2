name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Install the other tools
        run: |
          echo "$HOME/micromamba-bin" >>"$GITHUB_PATH"
          sudo apt-get update -qq
          sudo apt-get install -qq --yes --no-install-recommends cmake ninja-build
      - run: scripts/release
      - name: Compare the version with the tag
        if: github.ref_type == 'tag'
        run: ls build/release/dist/stackwright-"${GITHUB_REF_NAME#v}"-*.whl
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: build/release/dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
