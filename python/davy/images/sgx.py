"""Builds the image for SGX: the enclave under Gramine."""

import json
import re
import shutil
import tempfile
from pathlib import Path

from davy.images import ImageError, tool, write_policy
from davy.images.recipe import Recipe

# Gramine brings its own build of the C library.
_GLIBC = re.compile(r"/.*|lib(c|dl|m|pthread|rt|util)\.so\.\d+")

# Threads besides the workers: the main thread, the frame reader, the heap's watcher, Gramine's
# three, and room for threads that are exiting.
_OTHER_THREADS = 9
# Memory for each worker. Its stack and those of its two blocking threads take three quarters.
_MIB_PER_THREAD = 256

_TEMPLATE = """\
# All of this is in MRENCLAVE. The host supplies no argument, variable or unlisted file.

libos.entrypoint = "/davy-enclave"
loader.argv = {arguments}
loader.log_level = "error"
loader.env.LD_LIBRARY_PATH = "/lib:/usr/lib"
# Address space that is reserved is enclave memory that is used.
loader.env.MALLOC_ARENA_MAX = "1"
loader.env.MIMALLOC_ARENA_RESERVE = "128MiB"

fs.root = {{ type = "tmpfs" }}
fs.mounts = [
  {{ path = "/davy-enclave", uri = "file:davy-enclave" }},
  {{ path = "/lib", uri = "file:{runtime}" }},
  {{ path = "/usr/lib", uri = "file:lib" }},
]

sys.stack.size = "16M"
sys.disallow_subprocesses = true

sgx.debug = false
sgx.remote_attestation = "dcap"
sgx.enclave_size = "{memory_mib}M"
sgx.max_threads = {max_threads}
sgx.edmm_enable = false
# These two also go in the signature, which the host can replace, so the client checks them.
sgx.use_exinfo = true
sgx.cpu_features.avx = "required"
sgx.file_check_policy = "strict"
sgx.trusted_files = ["file:davy-enclave", "file:lib/", "file:{runtime}/"]
"""


def build(recipe: Recipe, folder: Path) -> str | None:
    """Fills `folder`. Returns MRENCLAVE, or `None` if Gramine's tools are not installed."""
    if recipe.memory_mib.bit_count() != 1:
        raise ImageError("an SGX enclave's memory must be a power of two, such as 4G")
    if recipe.memory_mib < recipe.threads * _MIB_PER_THREAD:
        raise ImageError(f"an SGX enclave needs {_MIB_PER_THREAD}M for each thread; raise --memory")
    (folder / "lib").mkdir()
    files = {"davy-enclave": recipe.read_enclave()}
    files |= recipe.read_libraries(lambda name: not _GLIBC.fullmatch(name))
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
        (folder / name).chmod(0o755)
    manifest = _TEMPLATE.format(
        arguments=json.dumps(["davy-enclave", *recipe.arguments()]),
        runtime="{{ gramine.runtimedir() }}",
        memory_mib=recipe.memory_mib,
        # Each worker may be joined by two blocking threads.
        max_threads=3 * recipe.threads + _OTHER_THREADS,
    )
    (folder / "davy.manifest.template").write_text(manifest)
    recipe.write_launcher(folder, ["gramine-sgx davy"])
    measurement = _sign(recipe, folder) if shutil.which("gramine-sgx-sign") else None
    recipe.inputs.write(folder)
    write_policy(folder, "sgx", measurement)
    return measurement


def _sign(recipe: Recipe, folder: Path) -> str:
    """Signs the manifest, and returns MRENCLAVE.

    A policy names MRENCLAVE and never the signer, so the key is used once and forgotten.
    """
    tool("gramine-manifest", "davy.manifest.template", "davy.manifest", cwd=folder)
    with tempfile.TemporaryDirectory() as private:
        key = Path(private, "key.pem")
        tool("gramine-sgx-gen-private-key", key)
        files = ["--manifest", "davy.manifest", "--output", "davy.manifest.sgx"]
        tool("gramine-sgx-sign", "--key", key, *files, "--sigfile", "davy.sig", cwd=folder)
    # Gramine's C library stays where it is installed, and the manifest lists its files.
    for path in re.findall(r'"file:(/[^"]+)"', (folder / "davy.manifest.sgx").read_text()):
        if Path(path).is_file():
            recipe.inputs.add(path, Path(path).read_bytes())
    view = tool("gramine-sgx-sigstruct-view", "--output-format", "json", "davy.sig", cwd=folder)
    return str(json.loads(view)["mr_enclave"])
