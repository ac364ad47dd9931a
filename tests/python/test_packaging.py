"""What users install: the wheel, built from the source distribution, and the npm tarball. Neither needs a network."""
import json
import os
import re
import shutil
import subprocess
import sys
import venv

from support import PATIENCE, SOURCE

NODE = SOURCE / "client/node"
LOCKED = json.loads((NODE / "package-lock.json").read_text())["packages"]


def run_the_manual(page, interpreter, project, programs, orchestrator):
    """The page's worker, which has a barrier, and its client; with no way back to the checkout."""
    examples = re.findall(r"```\w+\n(?:#|//) (\w+\.\w+)\n(.*?)```", (SOURCE / "docs" / page).read_text(), re.DOTALL)
    for name, text in examples:
        (project / name).write_text(text)
    worker, client = [programs.start([interpreter, name], orchestrator.endpoint, {"PYTHONPATH": ""}, cwd=project,
                                     stdout=subprocess.PIPE, text=True) for name, _ in examples]
    assert client.communicate(timeout=PATIENCE)[0] == "completed\n"
    worker.terminate()
    assert worker.wait(PATIENCE) == 0


def test_the_wheel_installs_and_runs(folder, programs, orchestrator):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check", "--outdir", folder],
                   cwd=SOURCE / "client/python", check=True)
    venv.create(folder / "venv", system_site_packages=True)  # For pip, and the two dependencies.
    python = folder / "venv/bin/python"
    install = [python, "-I", "-m", "pip", "install", "--no-index", next(folder.glob("*.whl"))]
    subprocess.run(install, check=True)
    assert next(folder.glob("venv/lib/*/site-packages/skald/py.typed"))
    run_the_manual("python.md", python, folder, programs, orchestrator)


def packed(folder):
    """From a copy with no scripts, since building again would disturb the tests that are using `dist`."""
    package = folder / "package"
    shutil.copytree(NODE, package, ignore=shutil.ignore_patterns("node_modules"))
    manifest = json.loads((package / "package.json").read_text())
    (package / "package.json").write_text(json.dumps({**manifest, "scripts": {}}))
    subprocess.run(["npm", "pack", "--offline", "--silent"], cwd=package, check=True)
    return next(package.glob("*.tgz"))


def test_the_tarball_installs_and_runs(folder, programs, orchestrator):
    project = folder / "project"
    for path, package in LOCKED.items():
        if path and not package.get("dev"):  # What the registry would give.
            shutil.copytree(NODE / path, project / path, dirs_exist_ok=True)
    (project / "package.json").write_text("{}")
    subprocess.run(["npm", "install", "--offline", "--ignore-scripts", "--no-audit", packed(folder)],
                   cwd=project, check=True)
    os.symlink(NODE / "node_modules/@types", project / "node_modules/@types")  # The user's own.
    run_the_manual("node.md", "node", project, programs, orchestrator)

    (project / "typed.mts").write_text('import { Worker } from "skald"; new Worker({ endpoint: ["a"], key: "b" });')
    flags = "--noEmit --strict --module nodenext --target es2025 --types node".split()
    subprocess.run([NODE / "node_modules/.bin/tsc", *flags, "typed.mts"], cwd=project, check=True)


def test_the_lock_file_names_no_registry():
    assert [name for name, package in LOCKED.items() if "resolved" in package] == []
