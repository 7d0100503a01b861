PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test lint train-extra benchmark slurm-test

demo: .venv/installed
	$(BIN)/landbench run scenario=night_fog out=$(DEMO)
	$(BIN)/landbench replay $(DEMO)/trials/* --out $(DEMO)/landing.png

test: .venv/installed-tools
	$(BIN)/pytest --numprocesses auto

lint: .venv/installed-tools train-extra
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

# torch is large, so only linting and training bring it in; its tests skip without it.
train-extra: .venv/installed-train

benchmark: .venv/installed
	$(BIN)/python benchmarks/speed.py

# As root, with Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
slurm-test: .venv/installed-tools
	tests/sweeps/with-slurm $(BIN)/pytest tests/sweeps/test_slurm.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-tools: .venv/installed
	$(INSTALL) --editable '.[test,lint]'
	touch $@

.venv/installed-train: .venv/installed
	$(INSTALL) --editable '.[train]'
	touch $@
