# One set of build flags everywhere, so that one build cache serves the tests, the demo and the releases.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
RELEASE = -ldflags '-s -w -X ferry/shared/cloud/task.Version=$(VERSION)'
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# Each function's package holds a program for each of these. Naming one halves the build, and the stack must then use that one.
FUNCTION_ARCHS ?= arm64 x86_64
FUNCTIONS := scheduler runner oncomplete

# What is given to make wins over what sam deploy --guided has saved.
saved = $(shell sed -n 's/^$(1) = "\(.*\)"/\1/p' samconfig.toml | tail -n 1)
STACK ?= $(call saved,stack_name)
REGION = $(or $(AWS_REGION),$(AWS_DEFAULT_REGION),$(call saved,region))
PROFILE = $(or $(AWS_PROFILE),$(call saved,profile))
WHERE = $(if $(REGION),--region $(REGION)) $(if $(PROFILE),--profile $(PROFILE))
# sam takes an empty value only in quotes.
OVERRIDES = $(foreach pair,$(PARAMETERS),$(if $(filter %=,$(pair)),'$(pair)""',$(pair))) $(if $(ARCH),Architecture=$(ARCH))
SAM := SAM_CLI_TELEMETRY=0 sam
LOCAL_SAM := . ./localstack/env && $(SAM)
HOST_ARCH = $(if $(filter arm64 aarch64,$(shell uname -m)),arm64,x86_64)
ON_HOST = --parameter-overrides Architecture=$(HOST_ARCH)

PACKAGES ?= ./...
SEED ?= 0
SCHEDULES ?= 1000
GOLANGCI_LINT ?= golangci-lint

.PHONY: help build install dist demo dev test chaos bench lint deploy destroy localstack localstack-down start-lambda bin/stack

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{printf "  %-16s %s\n", $$1, $$2}'

build: ## Build the command as bin/ferry
	go build $(RELEASE) -o bin/ferry ./cmd/ferry

install: ## Install the command into Go's bin directory
	go install $(RELEASE) ./cmd/ferry

dist: ## Build release archives and their checksums in dist/
	rm -rf dist
	mkdir -p dist/common/infra/sam
	cp -R LICENSE README.md CHANGELOG.md docs examples dist/common
	set -e; for name in $(FUNCTIONS); do $(MAKE) package-$$name ARTIFACTS_DIR=dist/common/infra/sam/packages/$$name; done
	sed 's/Metadata: {BuildMethod.*/Metadata: {SkipBuild: true}/' infra/sam/template.yaml > dist/common/infra/sam/template.yaml
	cp infra/sam/release.toml dist/common/samconfig.toml
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=ferry_$(VERSION)_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch go build $(RELEASE) -o dist/$$name/ ./cmd/ferry; \
		cp -R dist/common/. dist/$$name; \
		(cd dist; if [ $$os = windows ]; then zip -qr $$name.zip $$name; else tar -czf $$name.tar.gz $$name; fi); \
		rm -r dist/$$name; \
	done
	rm -r dist/common
	cd dist && $$(command -v sha256sum || echo shasum -a 256) ferry_* > SHA256SUMS

demo: bin/stack ## Run a scheduled job from end to end on this machine
	@bin/stack demo

dev: bin/stack build ## Keep a local deployment up, and write its settings to .dev/env
	@exec bin/stack dev

bin/stack:
	go build $(RELEASE) -o $@ ./localstack/cmd/local

test: bin/stack ## Run every test, installing what they need (PACKAGES)
	@test/run $(PACKAGES)

chaos: ## Run jobs under seeded schedules of faults, and on sources that move (SEED, SCHEDULES)
	cd test/chaos && go test -timeout 0 -parallel 8 -seed $(SEED) -schedules $(SCHEDULES) $(if $(filter 1,$(SCHEDULES)),-run TestSchedules,-every-job)
	$(if $(filter 1,$(SCHEDULES)),,cd test/moving && go test -timeout 0 -run 'InMemory|OnMySQL' -seed $(SEED) -seeds 10000 -mysql-seeds 300)
	$(if $(filter 1,$(SCHEDULES)),,cd test/mirror && go test -timeout 0 -run AfterAnyHistory -seed $(SEED) -histories 240)

bench: ## Time Ferry against Bento and MySQL's limits (BENCH='-help' lists workloads and flags)
	go run ./test/bench $(BENCH)

lint: ## Run the linters
	$(GOLANGCI_LINT) run --allow-serial-runners ./...

deploy: ## Deploy or upgrade the stack on AWS (STACK, ARCH, PARAMETERS, SAM_FLAGS)
	$(SAM) build
	$(SAM) deploy --stack-name $(STACK) --s3-prefix $(STACK) $(WHERE) $(if $(strip $(OVERRIDES)),--parameter-overrides $(OVERRIDES)) $(SAM_FLAGS)

destroy: ## Delete the stack and its jobs' rules; the table and the bucket are kept
	$(SAM) delete --stack-name $(STACK) $(WHERE) $(if $(YES),--no-prompts)
	go run ./cmd/ferry remove-rules --stack $(STACK) $(WHERE)

localstack: ## Start LocalStack and MySQL in Docker, and deploy to them
	docker compose -f localstack/compose.yaml up --wait
	$(SAM) build
	$(LOCAL_SAM) deploy --config-env localstack $(ON_HOST)
	@echo 'Ready. To point ferry at it: . localstack/env'

localstack-down: ## Remove those containers and their data
	docker compose -f localstack/compose.yaml down --volumes

invoke = $(LOCAL_SAM) local invoke $(1) --event $(or $(EVENT),events/$(2).json) $(ON_HOST)

.PHONY: $(FUNCTIONS:%=invoke-%)
invoke-scheduler: localstack ## Run a sweep under sam local, against LocalStack (EVENT)
	$(call invoke,Scheduler,sweep)
invoke-runner: localstack ## Run the runner in the same way (EVENT)
	$(call invoke,Runner,run)
invoke-oncomplete: localstack ## Run oncomplete in the same way (EVENT)
	$(call invoke,OnComplete,run)

start-lambda: localstack ## Serve the three functions under sam local, at 127.0.0.1:3001
	$(LOCAL_SAM) local start-lambda $(ON_HOST)

# sam build calls these, by the functions' logical ids.
.PHONY: build-Scheduler build-Runner build-OnComplete
build-Scheduler: package-scheduler
build-Runner: package-runner
build-OnComplete: package-oncomplete

package-%:
	set -e; for arch in $(FUNCTION_ARCHS:x86_64=amd64); do \
		GOOS=linux GOARCH=$$arch go build -tags lambda.norpc $(RELEASE) -o "$(ARTIFACTS_DIR)/function-$$arch" ./functions/$*; \
	done
	install -m 755 infra/sam/bootstrap "$(ARTIFACTS_DIR)/bootstrap"
