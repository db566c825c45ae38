PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: test test-lowest test-image quick lint demo bench lock provider-facts

test: lint ## Everything, on real Terraform too
	$(BIN)/python -m compileall -q reconciler # or each command that a test starts may compile it anew
	$(BIN)/pytest -n 3 --dist loadgroup --durations 10 # one more than two cores, as many tests wait

test-lowest: ## The recorded incidents, with each dependency at its lower bound
	$(PYTHON) -m tests.lowest

test-image: $(READY) ## Build the Dockerfile and run the result; needs root on Debian
	$(BIN)/pytest tests/deploy/test_image.py --durations 5

quick: lint ## The tests that need no Terraform or other installed program
	$(BIN)/pytest -n 2 --dist loadgroup -m "not slow"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(READY)
	@$(BIN)/reconciler demo

bench: $(READY) ## About 20 minutes; prints the tables of docs/benchmark.md
	@$(BIN)/python -m tests.benchmark

provider-facts: $(READY) ## Several minutes; asks the AWS provider which arguments replace a resource
	$(BIN)/python -m tools.provider_facts

lock: $(READY) ## Pin the newest versions that pyproject.toml allows
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --output-file requirements.lock

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@
