"""The Debian package, unpacked under a path with a space, and `cmake --install`."""
import os
import re
import shlex
from pathlib import Path

import pytest

from installed import BUILD, SOURCE, dev, files_in, free_endpoint, run, started

PROGRAMS = ["skald", "skald-orchestrator", "skald-worker"]


def test_the_package_is_named_and_has_its_dependencies(package, prefix):
    version = run(prefix / "bin/skald", "--version").split()[1]
    assert package.name == f"skald_{version}_{run('dpkg', '--print-architecture').strip()}.deb"
    depends = {each.split()[0] for each in run("dpkg-deb", "--field", package, "Depends").split(",")}
    assert {"redis-server", "libc6", "libzmq5", "libpq5"} <= depends
    assert any(name.startswith("libcurl") for name in depends)  # Only a plugin uses it.
    assert "/etc/skald/orchestrator.yaml" in run("dpkg-deb", "--info", package, "conffiles").split()


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_compilers_runtime_comes_with_the_package_or_from_debian(prefix, program):
    files = [Path(file).resolve() for file in re.findall(r"=> (/.*) \(0x", run("ldd", prefix / "bin" / program))]
    runtime = [file for file in files if file.name.startswith(("libstdc++", "libgcc_s"))]
    assert len(runtime) == 2
    for file in runtime:
        assert file.is_relative_to(prefix.resolve()) or run("dpkg-query", "--search", f"*{file}".replace("*/usr", "*"))


def test_nothing_leads_back_to_the_checkout_or_the_build(root):
    ours = re.compile(b"(?:%s|%s)/[^\0\n]*" % (re.escape(bytes(SOURCE)), re.escape(bytes(BUILD))))
    for file in files_in(root):
        assert not (root / file).is_symlink()
        # A broken invariant names its source file.
        assert [path for path in ours.findall((root / file).read_bytes()) if not path.endswith(b"pp")] == [], file


def test_an_installation_stays_in_destdir_and_names_its_prefix(prefix, tmp_path):
    run("env", f"DESTDIR={tmp_path}/st age", "cmake", "--install", BUILD, "--prefix", "/opt/my skald")
    installed = tmp_path / "st age/opt/my skald"
    assert len(files_in(tmp_path)) == len(files_in(installed))
    for folder in "bin", "include", "lib/skald", "lib/cmake", "lib/pkgconfig":
        packaged = {file for file in files_in(prefix / folder) if file.parts[0] != "runtime"}
        assert files_in(installed / folder) == packaged
    unit = (installed / "lib/systemd/system/skald-worker@.service").read_text()
    assert 'ExecStart="/opt/my skald/bin/skald-worker"' in unit


def test_the_demo_runs(prefix):
    assert "The books balance" in run(prefix / "bin/skald", "demo", "--orders", "10")


def test_dev_runs_an_example(prefix):
    with dev(prefix, "--example", prefix / "share/skald/examples/shop") as endpoint:
        order = '{"customer": "customer-1", "card": "good", "items": [{"sku": "mug", "count": 2}]}'
        assert "completed" in run(prefix / "bin/skald", "--connect", endpoint, "start", "order", "--wait",
                                  "--input", order)


@pytest.mark.parametrize("language", ["cpp", "python", "node"])
def test_a_starter_passes_its_drill(prefix, language):
    run(prefix / "bin/skald", "new", language, "my saga")
    assert " 0 failed" in run("my saga/drill")


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_man_page_has_every_flag_and_command(prefix, program):
    page = run("env", "MANWIDTH=200", "LC_ALL=C", "man", "--warnings", "--local-file",
               prefix / f"share/man/man1/{program}.1.gz")
    assert "warning:" not in page
    usage = run(prefix / "bin" / program, "--help")
    commands = re.findall(r"^  ([a-z-]+) ", usage.lower().partition("subcommands:")[2], re.MULTILINE)
    assert bool(commands) == (program == "skald")
    for command in commands:
        assert f"skald {command}" in page
        usage += run(prefix / "bin/skald", command, "--help")
    assert set(re.findall("--[a-z-]+", usage)) <= set(re.findall("--[a-z-]+", page))


@pytest.mark.parametrize("shell, file", [("bash", "bash-completion/completions/skald.bash"),
                                         ("zsh", "zsh/vendor-completions/_skald"),
                                         ("fish", "fish/vendor_completions.d/skald.fish")])
def test_completions_are_where_the_shells_look(prefix, shell, file):
    assert (prefix / "share" / file).read_text() == run(prefix / "bin/skald", "completion", shell)


def command_of(root, unit):
    """What the unit runs, with its paths moved under `root`."""
    line = re.search("^ExecStart=(.*)", (root / "lib/systemd/system" / unit).read_text(), re.MULTILINE)[1]
    return [f"{root}{word}" if os.path.isabs(word) else word for word in shlex.split(line.replace("%i", "example"))]


def test_the_units_commands_serve_with_their_config_files(root, prefix):
    settings = re.findall("^  ([a-z-]+): (.*)", (root / "etc/skald/orchestrator.yaml").read_text(), re.MULTILINE)
    assert dict(settings) == {"listen": "tcp://127.0.0.1:7400", "data": "/var/lib/skald"}
    Path("saga.yaml").write_text("{saga: one, steps: [{name: only, action: noop.ok, read_only: true}]}")
    with (free_endpoint() as endpoint,
          started(*command_of(root, "skald-orchestrator.service"), "--listen", endpoint, "--data", "data",
                  "--sagas", "saga.yaml", ready=endpoint),
          started(*command_of(root, "skald-worker@.service"), "--connect", endpoint,
                  "--plugin", prefix / "lib/skald/plugins/noop.so", ready="working for")):
        assert "completed" in run(prefix / "bin/skald", "--connect", endpoint, "start", "one", "--wait")
