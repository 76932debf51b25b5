IS_SUPPORTED := -c "import sys; sys.exit(sys.version_info < (3, 11))"
# The first of these that is new enough. CI runs 3.11, and 3.12 to 3.14 work too.
PYTHON ?= $(shell for each in python3.11 python3 python3.14 python3.13 python3.12; do \
	$$each $(IS_SUPPORTED) 2>/dev/null && break; done; echo $$each)
VENV ?= .venv
BIN := $(VENV)/bin
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--custom-compile-command "make lock"

.PHONY: run test test-engines check openapi lock benchmark

## Start the service. Pass options as in: make run ARGS="--port 9000"
run: $(BIN)/firth-service
	@exec $(BIN)/firth-service $(ARGS)

## Run the tests. Those that need PostgreSQL or a browser are skipped if it is absent.
test: $(BIN)/firth-service $(VENV)/test.installed
	$(BIN)/python -m pytest $(ARGS)

## Run the SQL export's tests on MySQL, Spark and Trino. Needs micromamba, which installs them.
test-engines: $(BIN)/firth-service $(VENV)/test.installed $(VENV)/engines.installed
	$(BIN)/python -m tests.export.engines $(ARGS)

## Check style, types, the direction of imports and the deployment files.
check: $(BIN)/firth-service $(VENV)/check.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile
	$(BIN)/check-jsonschema --builtin-schema vendor.compose-spec deploy/compose.yaml
	$(BIN)/kubernetes-validate --strict $(filter-out %/kustomization.yaml,$(wildcard deploy/kubernetes/*.yaml))

## Write the OpenAPI document again, after a change to a route or a schema.
openapi: $(BIN)/firth-service $(VENV)/test.installed
	$(BIN)/python -m tests.api.examples
	$(BIN)/python -m app.api.openapi > openapi/openapi.json

## Pin the dependencies again, after a change to pyproject.toml. ARGS=--upgrade takes the newest.
lock: $(VENV)/check.installed
	$(LOCK) $(ARGS) pyproject.toml -o requirements/runtime.txt
	$(LOCK) $(ARGS) --group test -c requirements/runtime.txt -o requirements/test.txt
	$(LOCK) $(ARGS) --group check -c requirements/runtime.txt -c requirements/test.txt -o requirements/check.txt
	$(LOCK) $(ARGS) --group engines -c requirements/runtime.txt -c requirements/test.txt -o requirements/engines.txt

## Measure the service beside its peers.
benchmark: $(BIN)/firth-service $(VENV)/test.installed
	$(BIN)/python -m benchmarks.peers $(ARGS)

# An environment that an older Python made, or that was left half made, is made again.
$(VENV)/checked:
	@$(PYTHON) $(IS_SUPPORTED) 2>/dev/null || { echo "firth-service needs Python 3.11 or later." \
		"Install it, or name it as in: make run PYTHON=/path/to/python3.12" >&2; exit 1; }
	@test -x $(BIN)/pip && $(BIN)/python $(IS_SUPPORTED) || \
		$(PYTHON) -m venv $(if $(wildcard $(VENV)/pyvenv.cfg),--clear) $(VENV)
	@touch $@

.PRECIOUS: $(VENV)/%.installed
$(VENV)/%.installed: requirements/%.txt $(VENV)/checked
	$(BIN)/pip install --quiet --require-hashes -r $<
	@touch $@

$(BIN)/firth-service: pyproject.toml $(VENV)/runtime.installed
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@
