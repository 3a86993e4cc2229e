name: Book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
      pages: read
    env:
      ITLBOOK_DATA: ${{ github.workspace }}/.data
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0  # pip cannot install from a shallow clone
      - uses: actions/setup-python@v6
        with:
          # The last one builds the book; the package test uses both.
          python-version: |
            3.13
            3.11
      - uses: browser-actions/setup-firefox@v1  # Ubuntu has no package firefox-esr
        with:
          firefox-version: latest-esr
      - uses: actions/cache@v5
        with:
          path: .data
          key: data-${{ hashFiles('itlbook/datasets/*.py') }}
      - name: Fetch UMist and WebKB
        run: make fetch
        continue-on-error: true  # the book then builds on the bundled data, and says so
      - name: Ask for the site's address
        id: site
        uses: actions/configure-pages@v6
        continue-on-error: true  # without Pages, the book builds with no address
      - name: Build the book and its PDF, and run every check
        run: bash .ci/run
        env:
          ITLBOOK_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
          ITLBOOK_SITE: ${{ steps.site.outputs.base_url }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5

  # Colab and Binder open notebooks from a repository, so these get a branch of their own.
  notebooks:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    concurrency: notebooks
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: github-pages
      - name: Replace the branch "notebooks"
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tar -xf artifact.tar ./notebooks
          cd notebooks
          gh auth setup-git
          git init -q -b notebooks
          git add .
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit -qm "Notebooks built from $GITHUB_SHA"
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" notebooks
