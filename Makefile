PYTHON ?= python3
VENV := .venv
BENCH := .venv-bench
# Looked up before PATH changes, or an unusable environment would supply its own Python.
BASE_PYTHON := $(or $(shell command -v $(PYTHON)),$(PYTHON))
# Notebooks must find this environment's kernel before any other.
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export JUPYTER_PREFER_ENV_PATH := 1

NEW_ENOUGH := import sys; sys.version_info >= (3, 11) or sys.exit("itlbook needs Python 3.11 or later, and this is %d.%d. Name a newer one, as in: make PYTHON=python3.13" % sys.version_info[:2])

# Installs the requirements $< in the environment $(@D), made anew unless it is usable.
define install
@$(@D)/bin/python -c '$(NEW_ENOUGH); import pip' 2>/dev/null || \
  { "$(BASE_PYTHON)" -c '$(NEW_ENOUGH)' && "$(BASE_PYTHON)" -m venv --clear $(@D); }
$(@D)/bin/python -m pip install -q -r $< -e .
touch $@
endef

BUILD := $(VENV)/bin/jupyter-book build . -W -n --keep-going
# BLAS slows badly when its threads outnumber the cores.
PYTEST := OMP_NUM_THREADS=1 $(VENV)/bin/pytest -q -rs -n 2

.PHONY: book pdf test lint unit notebooks site-test package-test fetch refresh reseed lab bench clean

book: $(VENV)/ready  ## fetch the data unless OFFLINE=1, execute every chapter, and build _build/html
	$(if $(filter-out 0,$(OFFLINE)),,@$(VENV)/bin/itlbook fetch --optional)
	rm -rf _build
	$(BUILD)

pdf: $(VENV)/ready  ## typeset what `make book` executed, and link the site to it
	@{ command -v xelatex && command -v latexmk; } >/dev/null || \
	  { echo "The PDF needs TeX; see CONTRIBUTING.md." >&2; exit 1; }
	$(BUILD) --builder latex
	cd _build/latex && latexmk -pdfxe -Werror -silent -halt-on-error itlbook.tex || \
	  { grep -A6 -E '^!|undefined|multiply' itlbook.log; exit 1; }
	! grep -A2 -E 'Overfull .hbox \([0-9]{2,}' _build/latex/itlbook.log
	mkdir -p _build/html/downloads
	cp _build/latex/itlbook.pdf _build/html/downloads
	$(BUILD)

# Two stages run at once, so that a core which one leaves idle is used by the other.
# The unit tests come last, since they are short and divide evenly between the cores.
test: $(VENV)/ready-to-test
	$(MAKE) -j2 lint notebooks site-test unit

lint: $(VENV)/ready-to-test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

unit: $(VENV)/ready-to-test
	$(PYTEST) --dist worksteal -m "not site"

notebooks: $(VENV)/ready-to-test  ## two at a time, so with one core each
	LOKY_MAX_CPU_COUNT=1 $(PYTEST) --dist loadfile --nbval --nbval-current-env book --ignore book/_ext

site-test: $(VENV)/ready-to-test  ## needs `make book` first, Chromium and Firefox
	$(PYTEST) --dist worksteal -m site tests/site

package-test: $(VENV)/ready-to-test  ## resolve the pins for each platform, and install into clean environments
	scripts/check_pins.sh
	scripts/check_packaging.sh

fetch: $(VENV)/ready  ## download UMist and WebKB, and fail if they cannot be had
	$(VENV)/bin/itlbook fetch

refresh: $(VENV)/ready  ## store new outputs for CHAPTERS, or for all
	$(VENV)/bin/python scripts/refresh_notebooks.py $(CHAPTERS)

reseed: $(VENV)/ready  ## check the prose of CHAPTERS, or of all, with SEEDS="1 2 3 4 5"
	$(VENV)/bin/python scripts/reseed.py $(CHAPTERS) $(if $(SEEDS),--seeds $(SEEDS))

lab: $(VENV)/bin/jupyter-lab  ## open the chapters in JupyterLab
	$(VENV)/bin/jupyter-lab book

bench: $(BENCH)/ready  ## takes ONLY="exact simplex", SLOW=1, TINY=1 and AGAINST=commit
	$(BENCH)/bin/python -m benchmarks $(ONLY) $(if $(SLOW),--slow) $(if $(TINY),--tiny) $(if $(AGAINST),--against $(AGAINST))

clean:
	rm -rf _build $(VENV) $(BENCH)

$(VENV)/ready: requirements.txt pyproject.toml
	$(install)

$(VENV)/ready-to-test: requirements-test.txt $(VENV)/ready
	$(install)

$(BENCH)/ready: benchmarks/requirements.txt pyproject.toml
	$(install)

$(VENV)/bin/jupyter-lab: | $(VENV)/ready
	$(VENV)/bin/python -m pip install -q -c requirements.txt "jupyterlab>=4,<5" jupyterlab-myst
