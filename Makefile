# Needs only Python 3.11 or newer, git and make.
PYTHON ?= python3
BIN := .venv/bin
UV := .tools/uv/bin/uv
PYPROJECTS := pyproject.toml $(wildcard invar_*/pyproject.toml plugins/*/pyproject.toml)
BENCHMARKS := $(if $(ONLY),tests/benchmarks/bench_$(ONLY).py,$(sort $(wildcard tests/benchmarks/bench_*.py)))
MEMBERS = $(UV) workspace list --paths | sed 's/.*/-e "&"/'

.PHONY: setup lint test demo bench constraints

setup: .venv/.ready

$(UV): constraints.txt
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	touch $@

# The plugins folder is listed so that removing a plugin counts as a change.
.venv/.ready: $(UV) $(PYPROJECTS) plugins hatch_build.py
	$(UV) venv --quiet --allow-existing --python .tools/uv/bin/python .venv
	$(MEMBERS) | xargs $(UV) pip install --quiet --python .venv --exact --compile-bytecode \
		--constraints constraints.txt --group dev
	$(BIN)/python -m compileall -q invar_*/src plugins/*/src
	touch $@

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Tests marked with one xdist_group run on one worker, and so share what is slow to build.
test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

demo: setup
	cd cookbook/pricing && ../../$(BIN)/invar guard

bench: setup
	@status=0; for script in $(BENCHMARKS); do $(BIN)/python $$script || status=1; done; exit $$status

# Pins new dependencies and keeps the other pins. UPGRADE=1 moves them all to the newest release.
constraints: $(UV)
	cp constraints.txt .tools/pins.txt
	$(MEMBERS) > .tools/members.txt
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate $(if $(UPGRADE),--upgrade) \
		--group dev .tools/members.txt --output-file .tools/pins.txt
	grep '^[a-z0-9._-]*==' .tools/pins.txt > constraints.txt
