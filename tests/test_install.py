"""Davy installs outside its checkout, and the demo runs there.

These builds share the checkout's target folder, so they compile nothing that it has built.
"""

import subprocess
import sys
import zipfile

from tests.harness import ROOT, clean_environment


def test_a_wheel_built_from_the_source_distribution(tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT, cwd=tmp_path)
    (wheel,) = (tmp_path / "dist").glob("davy-*-cp310-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {"davy/py.typed", "davy/_native.pyi", "davy/data/README.md"} <= names
    assert "refused" in demo_after_installing(wheel, tmp_path)


def test_a_git_url(tmp_path):
    repository = tmp_path / "repository"
    commit_a_copy_of_the_checkout(repository)
    assert "refused" in demo_after_installing(f"git+{repository.as_uri()}", tmp_path)


def commit_a_copy_of_the_checkout(repository):
    """Commits a copy that has the uncommitted work too, so that the code at hand is tested."""
    run("sh", "scripts/lib/copy-checkout.sh", repository, cwd=ROOT)
    settings = ["user.name=Test", "user.email=test@example.invalid", "commit.gpgsign=false"]
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    for command in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        run(*git, *command, cwd=repository)


def demo_after_installing(requirement, folder):
    venv = folder / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    run(*pip, "install", "--no-compile", requirement, cwd=folder)
    where = run(venv / "bin" / "python", "-c", "import davy; print(davy.__file__)", cwd=folder)
    assert where.startswith(str(venv))
    return run(venv / "bin" / "davy", "demo", cwd=folder)


def run(*command, cwd):
    environment = clean_environment()
    environment.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout
