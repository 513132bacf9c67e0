PYTHON ?= python3
KAFKA_PORT ?= 9092
KAFKA_DIR ?= .kafka
MAILBOX ?= ~/Maildir
export KAFKA_VERSION

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
SOURCES := $(shell find stream_nb -name '*.py')

.PHONY: demo train serve compiled install lint test campaign bench kafka

demo: .venv/.compiled ## A broker, the service and a stream of mail, with live figures
	$(BIN)/stream-nb demo

train serve: export STREAM_NB_DATA_DIR ?= data

train: compiled ## Teach the filter the mail in MAILBOX; again, only what has changed
	umask 077 && mkdir -p "$$STREAM_NB_DATA_DIR" && $(BIN)/stream-nb send \
		--state "$$STREAM_NB_DATA_DIR/stream-nb.sent" "$(patsubst ~/%,$(HOME)/%,$(MAILBOX))"

serve: compiled ## The filter, with no broker
	exec $(BIN)/stream-nb serve

# Two terminals may ask at once, and only one may install.
compiled:
	@$(if $(shell command -v flock),flock Makefile) $(MAKE) -s .venv/.compiled

install: .venv/.dev .venv/.compiled ## .venv with the development tools

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: install
	$(BIN)/pytest -n 4 --dist loadfile --no-loadscope-reorder

campaign: install ## The long fault campaign
	$(BIN)/python -m tests.faults.campaign $(if $(KAFKA_VERSION),--kafka $(KAFKA_VERSION))

bench: install .venv/.bench .venv/quix
	$(BIN)/python -m benchmarks $(ONLY)

kafka: ## One Apache Kafka node in the foreground
	KAFKA_PORT=$(KAFKA_PORT) KAFKA_DIR=$(KAFKA_DIR) exec $(PYTHON) -m tests.support.servers.broker

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.base
	$(PIP) -e '.[$*]'
	touch $@

# Quix Streams needs an older confluent-kafka than ours.
.venv/quix: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet quixstreams 'river>=0.28,<0.29' || (rm -r $@; false)

.venv/.compiled: .venv/.base $(SOURCES)
	$(BIN)/stream-nb compile
	touch $@
