# Every target sets up what it needs. ARGS is passed on: make run ARGS="--port 9000", make test ARGS="-k outbox".
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NODE := tests/mcpserver/node
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet

.PHONY: run demo test test-postgres smoke chaos lint format bench bench-postgres wheel reference messages lock system-packages

run: $(VENV)/.installed
	@exec $(BIN)/ironbrain serve $(ARGS)

demo: $(VENV)/.installed
	@exec $(BIN)/ironbrain demo $(ARGS)

test: $(VENV)/.installed-dev $(NODE)/node_modules system-packages
	$(BIN)/pytest --numprocesses 2 $(ARGS)

test-postgres: $(VENV)/.installed-dev $(NODE)/node_modules system-packages
	@.ci/install-packages postgresql redis-server
	$(BIN)/python -m tests.lab.production $(BIN)/pytest --numprocesses 2 $(ARGS)

smoke: $(VENV)/.installed-dev system-packages
	$(BIN)/pytest --capture=no tests/journeys/smoke.py

chaos: $(VENV)/.installed-dev system-packages
	@.ci/install-packages postgresql redis-server
	$(BIN)/python -m tests.chaos $(ARGS)

lint: export IRONBRAIN_DATA_DIR := $(abspath $(VENV))/lint-data
lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

bench: $(VENV)/.installed-dev system-packages
	$(BIN)/python -m tests.benchmarks $(ARGS)

bench-postgres: $(VENV)/.installed-dev system-packages
	@.ci/install-packages postgresql redis-server
	$(BIN)/python -m tests.lab.production $(BIN)/python -m tests.benchmarks $(ARGS)

reference: $(VENV)/.installed-dev
	$(BIN)/python -m tests.catalog.snapshot

# Without locations, dates or wrapping, the catalog changes only where a text does.
CATALOG := ironbrain/locale/de/LC_MESSAGES/django
messages: export IRONBRAIN_DATA_DIR := $(abspath $(VENV))/lint-data
messages: $(VENV)/.installed
	@.ci/install-packages gettext
	$(BIN)/python manage.py makemessages --locale de --no-location --no-obsolete --no-wrap -i tests -i docs -i build
	sed -i.bak '/^"POT-Creation-Date:/d' $(CATALOG).po && rm $(CATALOG).po.bak
	msgfmt --check-format --statistics --output-file $(CATALOG).mo $(CATALOG).po

wheel: $(VENV)/.installed-dev
	$(BIN)/python -m build --wheel

# Needs uv. Versions that are already pinned stay, unless ARGS=--upgrade.
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(LOCK) pyproject.toml --extra demo --output-file requirements.txt $(ARGS)
	$(LOCK) --group dev --constraint requirements.txt --output-file requirements-dev.txt $(ARGS)

system-packages:
	@.ci/install-packages dovecot-imapd chromium nginx gettext

$(NODE)/node_modules: $(NODE)/package-lock.json
	@.ci/install-packages npm
	npm ci --prefix $(NODE) --no-audit --no-fund
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Ironbrain needs Python 3.11 or later. Name one with PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing the pinned packages into $(VENV). This takes a minute, once."
	@$(PIP) install --requirement requirements.txt
	@$(PIP) install --no-deps --editable .
	@touch $@

$(VENV)/.installed-dev: requirements-dev.txt $(VENV)/.installed
	$(PIP) install --requirement requirements-dev.txt
	@touch $@
