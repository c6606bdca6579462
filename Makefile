# Each target does its own set-up. It needs this Python: numkong and ONNX Runtime have no wheels for a later one.
VERSION := $(shell cat .python-version)
PYTHON ?= $(shell python$(VERSION) -c '' 2>/dev/null && echo python$(VERSION) || echo python3)
IS_VERSION = $(1) -V 2>/dev/null | grep -qF 'Python $(VERSION).'
TORCH ?= torch==2.16.0
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
GENERATED := engine/facewire/v1
COMMANDS := docs/reference/commands.md
# Programs for `make lint` and `make test-all`, each as PROGRAM:CONDA-FORGE-PACKAGE.
LINT_TOOLS := buf:buf
TEST_TOOLS := grpcurl:grpcurl initdb:postgresql mediamtx:mediamtx mosquitto:mosquitto npm:nodejs \
	etcd:etcd kube-apiserver:kubernetes-server kubectl:kubernetes-client helm:kubernetes-helm \
	docker-compose:docker-compose
TOOLS := $(CURDIR)/.cache/tools
export PATH := $(PATH):$(TOOLS)/bin:$(TOOLS)/sbin
# Programs that conda-forge lacks. They are unpacked, not installed, which needs no root and starts no service.
DEBIAN_PACKAGES := pgbouncer sshfs openssh-sftp-server
DEBIAN := $(CURDIR)/.cache/debian
APT := apt-get -qq -o Debug::NoLocking=true -o APT::Sandbox::User=$(shell id -un) \
	-o Dir::State::Lists="$(DEBIAN)/lists" -o Dir::Cache="$(DEBIAN)/cache"
# Gets those of the given programs that are not on the PATH.
GET = @missing=; for tool in $(1); do command -v $${tool%:*} >/dev/null || missing="$$missing $${tool\#*:}"; done; \
	[ -z "$$missing" ] || { command -v micromamba >/dev/null || { echo "Install micromamba, or:$$missing"; exit 1; }; \
	micromamba $$([ -d "$(TOOLS)/conda-meta" ] && echo install || echo create) \
		--quiet --yes --prefix "$(TOOLS)" --channel conda-forge $$missing; }
PROTOC = PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc -Iproto proto/facewire/v1/*.proto \
	--python_out=$(1) --grpc_python_out=$(1) --mypy_out=quiet:$(1)

.PHONY: demo ui test test-all lint proto docs commands
.PRECIOUS: .venv/%.installed

demo: .venv/demo.installed
	$(BIN)/python examples/demo.py $(if $(MODELS),--models "$(MODELS)")

ui: .venv/demo.installed
	$(BIN)/python -m examples.console_demo $(if $(MODELS),--models "$(MODELS)") $(UI_ARGS)

test: .venv/test.installed
	$(PYTEST) $(PYTEST_ARGS)

test-all: .venv/test.installed .cache/debian/unpacked node_modules/.installed
	$(call GET,$(TEST_TOOLS))
	$(PYTEST) -p support.no_skips -m '' --standard-models $(PYTEST_ARGS)

lint: .venv/lint.installed node_modules/.installed
	$(call GET,$(LINT_TOOLS))
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc
	env buf lint
	rm -rf .cache/proto && mkdir -p .cache/proto
	$(call PROTOC,.cache/proto)
	diff -r -x __init__.py -x __pycache__ .cache/proto/facewire/v1 $(GENERATED) \
		|| { echo "The generated code is out of date: run 'make proto'."; exit 1; }
	$(BIN)/python docs/command_reference.py > .cache/commands.md
	diff .cache/commands.md $(COMMANDS) || { echo "$(COMMANDS) is out of date: run 'make commands'."; exit 1; }

docs: .venv/docs.installed
	$(BIN)/mkdocs build --strict

commands: .venv/lint.installed
	mkdir -p .cache
	$(BIN)/python docs/command_reference.py > .cache/commands.md
	mv .cache/commands.md $(COMMANDS)

proto: .venv/lint.installed
	rm -f $(GENERATED)/*_pb2*
	$(call PROTOC,engine)

.venv/%.installed: pyproject.toml | $(BIN)/python
	@$(call IS_VERSION,$(BIN)/python) || { echo ".venv does not have Python $(VERSION). Delete it, and try again."; exit 1; }
	$(BIN)/python -m pip install --quiet --prefer-binary --editable '.[$*]' $(if $(filter demo docs,$*),,'$(TORCH)')
	@touch $@

node_modules/.installed: package.json
	$(call GET,npm:nodejs)
	env npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@

.cache/debian/unpacked: Makefile
	rm -rf "$(DEBIAN)" && mkdir -p "$(DEBIAN)/lists/partial" "$(DEBIAN)/cache/archives/partial"
	$(APT) update
	$(APT) install --download-only --reinstall --no-install-recommends $(DEBIAN_PACKAGES)
	for package in "$(DEBIAN)"/cache/archives/*.deb; do dpkg-deb --extract "$$package" "$(DEBIAN)" || exit; done
	rm -r "$(DEBIAN)/lists" "$(DEBIAN)/cache"
	@touch $@

$(BIN)/python:
	@$(call IS_VERSION,$(PYTHON)) || { echo "facewire needs Python $(VERSION), which $(PYTHON) is not." \
		"Put python$(VERSION) on the PATH, or set PYTHON to its path."; exit 1; }
	$(PYTHON) -m venv .venv
