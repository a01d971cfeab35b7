# Every target makes the virtual environment that it needs; only Python 3.11+ and make must be there.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt
# Home Assistant needs a newer Python than the server does, and pins its own packages.
HOME_ASSISTANT := .tools/home-assistant
# The Python of Debian 13, and so of today's Raspberry Pi OS.
PYTHON_313 := .tools/python-3.13

.PHONY: demo serve test test-slow lint format test-real test-services test-postgres test-faults test-packaging test-image try-compose try-arm64 test-radio test-installer try-upgrades test-python-3.13 test-browser test-home-assistant constraints

demo: .venv/product
	$(BIN)/roomprint demo $(ARGS)

# A lasting server, with its data in ./roomprint-data, that monitors on the LAN can reach.
serve: .venv/product
	ROOMPRINT_HOST=$${ROOMPRINT_HOST:-0.0.0.0} exec $(BIN)/roomprint serve $(ARGS)

test: .venv/tools
	$(BIN)/pytest -n auto --maxprocesses 4 -m "not slow" $(ARGS)

test-slow: .venv/tools
	$(BIN)/pytest -n auto --maxprocesses 4 -m slow $(ARGS)

lint: .venv/tools node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

format: .venv/tools node_modules
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	npm run --silent format

# On recordings of real buildings; see docs/development.md for where they come from.
test-real: .venv/tools
	.ci/debian-packages chromium-headless-shell
	$(BIN)/pytest -n 2 tests/real $(ARGS)

test-services: .venv/tools
	.ci/debian-packages postgresql mosquitto nats-server libfaketime
	$(BIN)/pytest -n 2 tests/services $(ARGS)

# Of the slow tests, CI has time only for those that are about SQL.
test-postgres: SELECTED := -k "not slow or test_backup or test_formats or test_answers or test_stays"
test-postgres: .venv/tools
	.ci/debian-packages postgresql libfaketime
	$(BIN)/pytest -n 2 --postgres $(or $(ARGS),$(SELECTED) tests/server/api tests/server/operations \
		tests/server/storage tests/formats tests/faults/test_clock_jumps.py)

test-faults: .venv/tools
	.ci/debian-packages libfaketime
	$(INSTALL) --group fuzz
	$(BIN)/pytest -n 2 tests/faults $(ARGS)

test-packaging: .venv/tools
	$(BIN)/pytest tests/packaging $(ARGS)

# Needs root, for buildah.
test-image: .venv/tools
	.ci/debian-packages binutils buildah mmdebstrap postgresql
	$(BIN)/pytest tests/image/test_image.py $(ARGS)

# A Docker engine on an emulated processor is too slow for CI.
try-compose: .venv/tools
	.ci/debian-packages buildah mmdebstrap
	$(BIN)/pytest tests/image/test_compose.py $(ARGS)

# CI has no time to spare for emulating an ARM processor.
try-arm64: .venv/tools
	.ci/debian-packages mmdebstrap qemu-user-static
	$(BIN)/pytest --capture=no tests/arm64 $(ARGS)

test-radio: .venv/tools
	$(BIN)/pytest tests/radio $(ARGS)

# Both need root, for mmdebstrap. The slow tests' three installs and three upgrades would add 13 minutes to CI.
test-installer: SELECTED := -m "not slow"
test-installer try-upgrades: .venv/tools
	.ci/debian-packages apt-utils mmdebstrap openssl
	$(BIN)/pytest $(SELECTED) tests/installer $(ARGS)

test-python-3.13: $(PYTHON_313)/installed
	$(PYTHON_313)/bin/pytest -n 2 -m "not slow" $(or $(ARGS),tests/agent tests/server tests/shared tests/test_tls.py)

test-browser: .venv/tools
	.ci/debian-packages chromium-headless-shell firefox-esr
	$(BIN)/pytest -n 2 --dist loadfile tests/browser $(ARGS)

test-home-assistant: .venv/product $(HOME_ASSISTANT)/installed
	.ci/debian-packages mosquitto openssl
	$(HOME_ASSISTANT)/bin/mypy --config-file tests/home_assistant/mypy.ini
	$(HOME_ASSISTANT)/bin/pytest -n 2 tests/home_assistant $(ARGS)

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --group fuzz --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt
	$(BIN)/uv pip compile --quiet tests/home_assistant/requirements.in --python-version 3.14.2 --python-platform linux \
		--no-header --no-annotate --output-file tests/home_assistant/requirements.txt

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "roomprint needs Python 3.11 or newer")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

node_modules: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@

$(HOME_ASSISTANT)/bin/python: VERSIONS := >=3.14.2,<3.15
$(PYTHON_313)/bin/python: VERSIONS := >=3.13,<3.14
$(HOME_ASSISTANT)/bin/python $(PYTHON_313)/bin/python:
	@command -v micromamba >/dev/null || { \
		echo "This needs Python $(VERSIONS). Install micromamba, which fetches that from conda-forge." >&2; exit 1; }
	micromamba create --quiet --yes --prefix "$(abspath $(@D)/..)" --override-channels --channel conda-forge \
		'python$(VERSIONS)' python-gil

$(PYTHON_313)/installed: pyproject.toml constraints.txt | $(PYTHON_313)/bin/python $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(PYTHON_313)/bin/python --constraint constraints.txt \
		--reinstall-package roomprint --editable . --all-extras --requirement pyproject.toml --group dev
	@touch $@

$(HOME_ASSISTANT)/installed: tests/home_assistant/requirements.txt | $(HOME_ASSISTANT)/bin/python $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(HOME_ASSISTANT)/bin/python --requirement $<
	@touch $@

# The integration is copied into the environment, for the server to hand out.
.venv/product: pyproject.toml constraints.txt $(wildcard custom_components/*/*.* custom_components/*/*/*.json) | $(BIN)/uv
	@echo "Installing roomprint into .venv"
	$(INSTALL) --reinstall-package roomprint --editable '.[agent,server]'
	@touch $@

.venv/tools: .venv/product
	$(INSTALL) --all-extras --requirement pyproject.toml --group dev
	@touch $@
