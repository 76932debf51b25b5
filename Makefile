PYTHON ?= $(shell command -v python3.11 || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--custom-compile-command "make lock"

.PHONY: run test test-engines check openapi lock benchmark

## Start the service. Pass options as in: make run ARGS="--port 9000"
run: $(BIN)/firth-service
	@exec $(BIN)/firth-service $(ARGS)

## Run the tests. Those that need PostgreSQL or Chromium are skipped if it is absent.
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

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

.PRECIOUS: $(VENV)/%.installed
$(VENV)/%.installed: requirements/%.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --require-hashes -r $<
	@touch $@

$(BIN)/firth-service: pyproject.toml $(VENV)/runtime.installed
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@
