PYTHON ?= python3
KAFKA_PORT ?= 9092
KAFKA_DIR ?= .kafka

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
SOURCES := $(shell find stream_nb -name '*.py')

.PHONY: demo install lint test campaign bench kafka

demo: .venv/.compiled ## A broker, the service and a stream of mail, with live figures
	$(BIN)/stream-nb demo

install: .venv/.dev .venv/.compiled ## .venv with the development tools

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: install
	$(BIN)/pytest -n 2 --dist worksteal

campaign: install ## The long fault campaign
	$(BIN)/python -m tests.faults.campaign

bench: install .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

kafka: ## One Apache Kafka node in the foreground
	KAFKA_PORT=$(KAFKA_PORT) KAFKA_DIR=$(KAFKA_DIR) exec $(PYTHON) -m tests.support.broker

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.base
	$(PIP) -e '.[$*]'
	touch $@

# numba does not notice a change to a function that a kernel inlines from another file.
.venv/.compiled: .venv/.base $(SOURCES)
	find stream_nb -name '*.nb[ic]' -delete
	$(BIN)/stream-nb compile
	touch $@
