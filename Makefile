# The front door. Each target installs what it lacks, so it works on a fresh Debian 12 with GCC 16, CMake 4.4 and Node 26.

SANITIZE ?=
BUILD ?= build$(if $(SANITIZE),-$(SANITIZE))
JOBS ?= $(shell nproc)
SEED ?=
FUZZ_SECONDS ?= 30
PREFIX ?= /usr/local

export TSAN_OPTIONS = suppressions=$(CURDIR)/tests/support/tsan.supp halt_on_error=1

build = cmake --build $(1) --parallel $(JOBS) --target

.PHONY: all demo demo-choreography install package test test-servers lint format sim chaos fuzz bench clean configure
.NOTPARALLEL:

all: configure
	@$(call build,$(BUILD)) all

demo: all
	@$(BUILD)/bin/skald demo

install: all
	@$(call build,$(BUILD)) installable
	@cmake --install $(BUILD) --strip --prefix "$(PREFIX)"

package: NEEDS = package
package: all
	@$(call build,$(BUILD)) installable
	@packaging/debian/build $(BUILD) $(BUILD)

demo-choreography: all
	@$(BUILD)/bin/skald demo --choreography

test: NEEDS = test package
test: all
	@$(call build,$(BUILD)) tests
	@ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

test-servers: NEEDS = test
test-servers: configure
	@$(call build,$(BUILD)) integration_test topology_test
	@scripts/test-servers $(BUILD)

lint: NEEDS = test lint
lint: configure
	@scripts/lint $(BUILD)

format:
	@scripts/install-deps lint
	@scripts/lint --format

sim: NEEDS = test
sim: configure
	@$(call build,$(BUILD)) skald-sim
	@$(BUILD)/tests/skald-sim $(if $(FLEET),--fleet) $(if $(SEED),--seed $(SEED))
	@$(if $(SEED)$(FLEET),,$(BUILD)/tests/skald-sim --fleet --seeds 3000)

chaos: NEEDS = test
chaos: configure
	@$(call build,$(BUILD)) skald-chaos
	@$(BUILD)/tests/skald-chaos $(if $(SEED),--seed $(SEED)) $(if $(SAGAS),--orders $(SAGAS)) $(if $(FAULTS),--faults $(FAULTS))

bench: NEEDS = test
bench: all
	@$(call build,$(BUILD)) skald-bench
	@$(BUILD)/tests/skald-bench $(ONLY)

fuzz:
	@scripts/install-deps build test fuzz
	@cmake -S . -B build-fuzz -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DSKALD_FUZZ=ON \
	  -DCMAKE_CXX_FLAGS=--gcc-install-dir=$(dir $(shell g++ -print-libgcc-file-name)) --log-level=WARNING
	@$(call build,build-fuzz) fuzzers
	@set -e; for target in frame definition expression; do \
	  mkdir -p build-fuzz/corpus/$$target; \
	  build-fuzz/tests/fuzz_$$target -max_total_time=$(FUZZ_SECONDS) -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	    -artifact_prefix=build-fuzz/ build-fuzz/corpus/$$target tests/fuzz/seeds/$$target; \
	done

configure:
	@scripts/install-deps build $(NEEDS)
	@cmake -S . -B $(BUILD) -G Ninja -DSKALD_SANITIZE=$(SANITIZE) --log-level=WARNING >/dev/null

clean:
	rm -rf build build-address build-thread build-fuzz
