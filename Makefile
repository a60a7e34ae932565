# Every target does its own set-up; the machine needs only Python 3.11 or later, and make.
PYTHON ?= python3
RUN ?= runs/demo
BIN = .venv/bin
INSTALL = -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# These drive a robot by the clock, so no other test runs beside them.
REAL_TIME = tests/runtime/ros/test_over_dds.py

.PHONY: demo test lint install peers ros builtin builtin-assembly builtin-inlining

# Run again, it resumes the run in RUN, and so never overwrites one.
demo: .venv/installed
	if [ -f "$(RUN)/config.toml" ]; then $(BIN)/jigwork resume "$(RUN)"; \
	else $(BIN)/jigwork train docking --out "$(RUN)" $(TRAIN); fi
	$(BIN)/jigwork eval "$(RUN)" --scenario hard
	$(BIN)/jigwork export "$(RUN)" --to onnx --out "$(RUN)/policy.onnx"

# The tests start hundreds of Pythons, which may be forbidden to write bytecode themselves.
# The tests over ROS 2 skip until `make ros` has run. CI allows no skip, so there it is always run.
test: .venv/installed-dev $(if $(CI),.venv-ros/installed,$(wildcard .venv-ros/installed))
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --ignore $(REAL_TIME)
	$(BIN)/pytest $(REAL_TIME)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

# The benchmarks' peers bring PyTorch, so they have an environment of their own.
peers: .venv-peers/installed

# rclpy for the tests and the braking benchmark, on Linux. A robot has its own.
ros: .venv-ros/installed

builtin: .venv/installed
	$(BIN)/jigwork train docking --out runs/builtin
	cp runs/builtin/config.toml src/jigwork/tasks/docking/builtin/
	cp runs/builtin/checkpoints/best.safetensors src/jigwork/tasks/docking/builtin/checkpoints/

# nutbolt is cloned from the three before it.
builtin-assembly: .venv/installed-dev
	set -e; for skill in pick place screw nutbolt insert gears; do \
	  $(BIN)/jigwork train assembly.$$skill --out runs/builtin-$$skill; \
	  cp runs/builtin-$$skill/config.toml src/jigwork/tasks/assembly/builtin/$$skill/; \
	  cp runs/builtin-$$skill/checkpoints/best.safetensors src/jigwork/tasks/assembly/builtin/$$skill/checkpoints/; \
	done

# The projects come from Debian's source packages.
builtin-inlining: .venv/installed-dev
	$(BIN)/jigwork train inlining --corpus $$($(BIN)/python -m benchmarks.compiler.projects training) \
	  --held-out $$($(BIN)/python -m benchmarks.compiler.projects held-out) --out runs/builtin-inlining
	$(BIN)/python -m benchmarks.compiler.ship runs/builtin-inlining

.venv/bin/pip .venv-peers/bin/pip .venv-ros/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "jigwork needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@:/bin/pip=)

.venv/installed: pyproject.toml constraints.txt | .venv/bin/pip
	$(BIN)/python $(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/bin/pip
	$(BIN)/python $(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed

.venv-peers/installed: pyproject.toml constraints.txt benchmarks/requirements.txt | .venv-peers/bin/pip
	.venv-peers/bin/python $(INSTALL) --editable . --requirement benchmarks/requirements.txt
	touch $@

.venv-ros/installed: pyproject.toml constraints.txt tests/runtime/ros/requirements.txt | .venv-ros/bin/pip
	.venv-ros/bin/python $(INSTALL) --editable . pytest --requirement tests/runtime/ros/requirements.txt
	touch $@
