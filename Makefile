# Needs only Python 3.11+ and make. Everything else goes into .venv and the user's cache.

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Tests and benchmarks start hundreds of processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test-fast test test-rest test-all lint format docs explore bench soak deploy surface reference kinds aws-models pins

demo: $(VENV)/.installed
	$(BIN)/tenure dev ipam -f examples/quickstart

# Choose tests with `make test ARGS="tests/kube -x"`. Each worker has a control plane of its own.
# Most tests wait more than they compute, so there are more workers than cores.
PARALLEL := --numprocesses 4 --dist loadgroup
HEAVY := packaging or tools or netbox or openstack or exploration or conformance

test-fast: $(VENV)/.installed-dev
	$(BIN)/pytest $(PARALLEL) --numprocesses 2 -m "not (programs or cluster or $(HEAVY))" $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest $(PARALLEL) -m "not ($(HEAVY))" $(ARGS)

test-rest: $(VENV)/.installed-dev
	$(BIN)/pytest $(PARALLEL) -m "$(HEAVY)" $(ARGS)

test-all: $(VENV)/.installed-dev
	$(BIN)/pytest $(PARALLEL) $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev
	$(BIN)/zensical build --clean --strict

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# One exploration keeps little more than one core busy, so two run side by side. OpenStack's services need both.
explore: $(VENV)/.installed-dev
	@$(MAKE) --no-print-directory --jobs 2 --keep-going explore-whole explore-aws explore-network explore-services explore-metal3 explore-netbox; \
	status=$$?; $(MAKE) --no-print-directory --keep-going explore-openstack explore-corpus && exit $$status

# Every plan runs, except where requests to the provider set the pace.
EXPLORE := $(BIN)/tenure explore --seed 1
APART := $(addprefix tests/scenarios/,aws.py aws_network.py aws_services.py metal3_machines.py netbox.py openstack.py openstack_machine.py)
.PHONY: explore-whole explore-aws explore-network explore-services explore-metal3 explore-netbox explore-openstack explore-corpus
explore-whole:
	$(EXPLORE) examples/explore/tenure_widget.py $(filter-out $(APART),$(wildcard tests/scenarios/*.py)) --pairs 10 $(ARGS)
explore-aws:
	$(EXPLORE) tests/scenarios/aws.py examples/valkey/valkey_scenario.py --pairs 10 $(ARGS)
explore-network:
	$(EXPLORE) tests/scenarios/aws_network.py --sample 100 --pairs 10 $(ARGS)
explore-services:
	$(EXPLORE) tests/scenarios/aws_services.py --sample 20 $(ARGS)
explore-metal3:
	$(EXPLORE) tests/scenarios/metal3_machines.py --sample 100 --pairs 10 $(ARGS)
explore-netbox:
	$(EXPLORE) tests/scenarios/netbox.py --sample 50 --pairs 5 --jobs 2 $(ARGS)
explore-openstack:
	$(EXPLORE) tests/scenarios/openstack.py tests/scenarios/openstack_machine.py --sample 10 --jobs 3 $(ARGS)
# The explorer's own score on planted mistakes. It needs Go.
explore-corpus:
	$(BIN)/python -m tests.explorer.corpus.score $(NAMES)

bench: $(VENV)/.installed-dev
	$(BIN)/python benchmarks/compare.py $(ARGS)
	$(BIN)/python benchmarks/http_clients.py
	$(BIN)/python benchmarks/foreign.py
	$(BIN)/python benchmarks/ipam.py
	$(BIN)/python benchmarks/failover.py
	$(BIN)/python benchmarks/aws.py
	$(BIN)/python benchmarks/importing.py
	$(BIN)/python benchmarks/metal3.py
	$(BIN)/python benchmarks/metal3_machines.py
	$(BIN)/python benchmarks/doctor.py
	$(BIN)/python benchmarks/commands.py

# Churn under faults for 20 minutes, or for as long as `make soak ARGS="--minutes 60"` says.
soak: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

# A test fails until this has been run after a change to what `tenure manifests ipam` prints.
deploy: $(VENV)/.installed
	rm -rf deploy/helm deploy/clusterctl
	$(BIN)/tenure manifests ipam --image tenure:latest --format helm --output-dir deploy/helm/tenure-ipam
	$(BIN)/tenure manifests ipam --image tenure:latest --format clusterctl --output-dir deploy/clusterctl

# A test fails until this has been run after an addition to the public API.
surface: $(VENV)/.installed-dev
	$(BIN)/python tests/release/surface.py

# A test fails until this has been run after a change to a public signature or docstring.
reference: $(VENV)/.installed-dev
	$(BIN)/python -m tests.docs.reference > docs/reference/api.md
	$(BIN)/python -m tests.docs.reasons

# A test fails until this has been run after a change to the generator or to the Kubernetes version.
kinds: $(VENV)/.installed-dev
	$(BIN)/python -m tenure.codegen.builtin src/tenure/kinds
	$(BIN)/ruff format --quiet src/tenure/kinds

# A test fails until this has been run after a change to a models.toml or to botocore's version.
aws-models: $(VENV)/.installed-dev
	$(BIN)/python -m tenure.codegen.aws | xargs $(BIN)/ruff format --quiet

# Run it after changing a dependency; ARGS=--upgrade moves the other pins too.
pins: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Tenure needs Python 3.11 or newer; name one with PYTHON=..." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[local]'
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev,local]'
	@touch $(VENV)/.installed $@
