PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
UV := .uv/bin/uv

.PHONY: install demo test lint bench base-models

install: $(READY)

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet uv

# uv finds the Python that .python-version names, and downloads it if the machine has none.
# Unlike pip, uv leaves bytecode to the first import, which PYTHONDONTWRITEBYTECODE makes every one.
$(READY): pyproject.toml .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --editable . --group dev
	$(BIN)/python -m compileall -q models producers stream_app
	touch $@

demo: $(READY)
	$(BIN)/nextcast demo $(ARGS)

test: $(READY)
	$(BIN)/pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m tests.benchmarks.run $(ARGS)

# Rebuilds the models that ship in the package, from UbiqLog, altered copies of it and simulated people.
DATA ?= ../shared/data
TRAIN_BASE := $(BIN)/nextcast train --out models/ranker --no-popular-apps --seed 0
VARY := $(BIN)/python -m nextcast.producers.variations
base-models: $(READY)
	{ $(BIN)/nextcast simulate --users 120 --days 6 --seed 1; $(VARY) $(DATA)/ubiqlog-apps.csv.gz 1 0.2; } \
		| $(TRAIN_BASE) --kind app $(DATA)/ubiqlog-apps.csv.gz -
	$(VARY) $(DATA)/ubiqlog-calls.csv 4 0.02 | $(TRAIN_BASE) --kind contact $(DATA)/ubiqlog-calls.csv -
