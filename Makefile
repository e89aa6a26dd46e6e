PYTHON ?= python3
CORES ?= all

.PHONY: demo paper test lint format bench test-install test-conda test-slurm pins

demo: .venv/.with-run
	.venv/bin/snakemake --cores $(CORES) --quiet rules host -- demo
	@cat results/demo/true_networks.tsv
	@echo "Open results/demo_series/report.html in a browser."

paper: .venv/.with-run
	.venv/bin/snakemake --cores $(CORES)

test: .venv/.with-test
	.venv/bin/pytest

lint: .venv/.with-lint
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/snakefmt --check Snakefile workflow
	.venv/bin/snakemake --lint

format: .venv/.with-lint
	.venv/bin/ruff format
	.venv/bin/snakefmt Snakefile workflow

# If set, these variables could hold OpenBLAS to the kernels of another processor.
bench: .venv/.with-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE .venv/bin/python -m benchmarks

test-install test-conda: test-%: .venv/.with-test
	.venv/bin/pytest tests/workflow -m $*

# The Slurm plugin slows every Snakemake start when no controller answers, so it is kept apart.
test-slurm: .venv-slurm/.installed
	.venv-slurm/bin/pytest tests/workflow -m slurm

# Needs uv. To move to newer versions: make pins UPGRADE=--upgrade
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet $(UPGRADE) --output-file requirements.txt

.venv/bin/pip .venv-slurm/bin/pip: %/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mglasso needs Python 3.11 or later. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $*

.venv/.with-run: pyproject.toml requirements.txt | .venv/bin/pip
	.venv/bin/python -m pip install --quiet --constraint requirements.txt --editable .
	@touch $@

.venv/.with-%: pyproject.toml requirements.txt | .venv/bin/pip
	.venv/bin/python -m pip install --quiet --constraint requirements.txt --editable '.[$*]'
	@touch $@

.venv-slurm/.installed: pyproject.toml requirements.txt | .venv-slurm/bin/pip
	.venv-slurm/bin/python -m pip install --quiet --constraint requirements.txt \
		--editable '.[test,slurm,cluster]'
	@touch $@
