"""What users install: the wheel, built from the source distribution, and the npm tarball."""
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile

from support import SOURCE

SQL = (SOURCE / "worker/barrier/barrier.sql").read_bytes()


def test_the_wheel_is_whole(folder):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check", "--outdir", folder],
                   cwd=SOURCE / "client/python", check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        assert wheel.read("skald/barrier.sql") == SQL
        assert {"skald/py.typed", "skald/__init__.py"} <= set(wheel.namelist())


def test_the_tarball_is_whole(folder):
    # A copy with no scripts, since building again would disturb the tests that are using `dist`.
    package = folder / "package"
    shutil.copytree(SOURCE / "client/node", package, ignore=shutil.ignore_patterns("node_modules"))
    manifest = json.loads((package / "package.json").read_text())
    (package / "package.json").write_text(json.dumps({**manifest, "scripts": {}}))
    subprocess.run(["npm", "pack", "--offline", "--silent"], cwd=package, check=True)
    with tarfile.open(next(package.glob("*.tgz"))) as tarball:
        assert tarball.extractfile("package/dist/barrier.sql").read() == SQL
        assert {"package/dist/index.js", "package/dist/index.d.ts"} <= set(tarball.getnames())


def test_the_lock_file_names_no_registry():
    packages = json.loads((SOURCE / "client/node/package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package] == []
