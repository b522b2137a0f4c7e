# Needs only Python 3.11 or newer, git and make.
PYTHON ?= python3
BIN := .venv/bin
UV := .tools/uv/bin/uv
PYTEST := pytest --numprocesses 2 --dist worksteal
EVERYTHING := --exact --constraints constraints.txt --group dev --requirements .tools/members.txt
PYPROJECTS := pyproject.toml $(wildcard invar_*/pyproject.toml plugins/*/pyproject.toml)
CREWAI_PINS := plugins/agents-crewai/constraints.txt
CREWAI_NEEDS := mypy pytest tomlkit $(addprefix --editable=,invar_runtime invar_core plugins/agents plugins/agents-crewai plugins/agents-replay)
NEWER_PYTHONS := 3.12 3.13 3.14
# What reads bytecode or syntax trees differs in every version.
TESTS := $(addprefix tests/,invar_runtime python/static python_nav python_rules verify_crosshair \
	end_to_end/test_newer_syntax.py)
# The newest also runs what depends on annotations, tracing and the start of workers, and each other part once.
pytest-3.14: TESTS += $(addprefix tests/,invar_core/test_pool.py python/inputs python/fixing \
	python/contracts/test_kinds.py verify_doctest contracts_deal contracts_icontract \
	$(addprefix verify_strength/test_,coverage.py mutation.py weakening_checks.py) \
	end_to_end/test_python_314.py end_to_end/test_cookbook_pricing.py end_to_end/test_cookbook_refund_agent.py)
# Without PYENV_VERSION, pyenv hides the versions that are installed but not selected.
FIND_PYTHON = PYENV_VERSION=3.$* $(UV) python find --system --no-project 3.$*
BENCHMARKS := $(if $(ONLY),tests/benchmarks/bench_$(ONLY).py,$(sort $(wildcard tests/benchmarks/bench_*.py)))

.DELETE_ON_ERROR:
.PRECIOUS: .tools/python3.%/.ready
.PHONY: setup lint guard quick test test-suite test-pythons test-crewai demo bench constraints surface

setup: .venv/.ready

$(UV): constraints.txt
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	touch $@

# The plugins folder is listed so that removing a plugin counts as a change.
.tools/members.txt: $(UV) $(PYPROJECTS) plugins Makefile
	$(UV) workspace list --paths > $@.paths
	sed 's/^/-e /' $@.paths > $@

.venv/.ready: .tools/members.txt hatch_build.py
	$(UV) venv --quiet --allow-existing --python .tools/uv/bin/python .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode $(EVERYTHING)
	$(BIN)/python -m compileall -q invar_*/src plugins/*/src
	touch $@

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

guard: setup
	$(BIN)/invar guard --strict

quick: setup
	$(BIN)/ruff check
	PYTHONDONTWRITEBYTECODE= $(BIN)/$(PYTEST) --quick -q -rfE

# Under `make -j2` the suite takes one slot, and the rest run beside it in the other.
test: test-suite lint guard test-crewai test-pythons

# Under PYTHONDONTWRITEBYTECODE every process would compile our edited files again, and every pytest its plugins, so the
# first two lines do that once. Many tests wait for a server or a time limit, so three processes keep two cores busy.
test-suite: setup
	$(BIN)/python -m compileall -q invar_*/src plugins/*/src tests/support
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --collect-only -qq tests/invar_runtime
	$(BIN)/pytest --numprocesses 3 --dist worksteal --durations 20

test-pythons: $(addprefix test-,$(NEWER_PYTHONS))

# `make test-3.13 TESTS=tests` runs the whole suite on that Python.
test-3.%: .tools/members.txt
	@if $(FIND_PYTHON) >/dev/null 2>&1; then $(MAKE) --no-print-directory pytest-3.$*; \
	else echo "Not tested on Python 3.$*: there is no python3.$* on PATH." >&2; [ -z "$$CI" ]; fi

# Bytecode is written on import, as users have it, which also spares compiling the libraries that these leave unused.
pytest-3.%: .tools/python3.%/.ready
	PYTHONDONTWRITEBYTECODE= $(<D)/bin/$(PYTEST) $(TESTS)

.tools/python3.%/.ready: .tools/members.txt hatch_build.py
	$(UV) venv --quiet --allow-existing --python "$$($(FIND_PYTHON))" $(@D)
	$(UV) pip install --quiet --python $(@D) $(EVERYTHING)
	touch $@

# CrewAI conflicts with other members' libraries, so its adapter has an environment and pins of its own.
.tools/crewai/.ready: $(UV) $(PYPROJECTS) $(CREWAI_PINS)
	$(UV) venv --quiet --allow-existing --python .tools/uv/bin/python .tools/crewai
	$(UV) pip install --quiet --python .tools/crewai --exact --no-sources --constraints $(CREWAI_PINS) $(CREWAI_NEEDS)
	touch $@

test-crewai: .tools/crewai/.ready
	.tools/crewai/bin/mypy --config-file= --strict --cache-dir .tools/crewai/mypy-cache plugins/agents-crewai/src
	PYTHONDONTWRITEBYTECODE= .tools/crewai/bin/pytest -W ignore::DeprecationWarning tests/agents_crewai

demo: setup
	@$(BIN)/python cookbook/shop-broken/demo.py build/demo

# ONLY=guard runs one benchmark; RUNS=5 sets how many runs each median is taken from.
bench: setup
	@status=0; for script in $(BENCHMARKS); do $(BIN)/python $$script || status=1; done; exit $$status

# Pins new public names, so that removing one later fails the tests.
surface: setup
	$(BIN)/python tests/support/surface.py

# Pins new dependencies and keeps the other pins. UPGRADE=1 moves them all to the newest release.
constraints: .tools/members.txt
	cp constraints.txt .tools/pins.txt
	$(UV) pip compile --quiet --python-version 3.11 --no-header --no-annotate $(if $(UPGRADE),--upgrade) \
		--group dev .tools/members.txt --output-file .tools/pins.txt
	grep '^[a-z0-9._-]*==' .tools/pins.txt > constraints.txt
	cp $(CREWAI_PINS) .tools/pins.txt
	printf '%s\n' $(CREWAI_NEEDS) | $(UV) pip compile --quiet --python-version 3.11 --no-header --no-annotate \
		--no-sources $(if $(UPGRADE),--upgrade) - --output-file .tools/pins.txt
	grep '^[a-z0-9._-]*==' .tools/pins.txt > $(CREWAI_PINS)
