"""The trust boundary holds in the dependency graph, and in the binaries that are shipped."""

import functools
import re
import subprocess
from fnmatch import fnmatchcase

import pytest

from davy import _native
from davy.settings import PACKAGED_ENCLAVE, PACKAGED_HOST
from tests.layout.crates import dependencies

DATAFUSION = ["datafusion", "datafusion-*"]
# Not `http`, which holds only types, nor `mio` and `socket2`, which come with Tokio.
NETWORK = [
    *("curl", "curl-*", "h2", "h3", "hdfs-*", "hyper", "hyper-*", "quinn", "reqwest", "tonic"),
    *("native-tls", "openssl", "openssl-*", "rustls", "tokio-rustls", "ureq"),
]
SQL_PARSER = ["sqlparser", "datafusion-sql"]
ARROW_KERNELS = ["arrow", *(f"arrow-{k}" for k in ("arith", "cast", "ord", "select", "string"))]
KEY_HOLDERS = ["davy-catalog", "davy-enclave"]

# What the threat model rests on. `tests/layout` checks the rest of the map in CONTRIBUTING.md.
NEVER = {
    "wire": ["davy-sealed", *DATAFUSION, *NETWORK],
    "store": ["davy-sealed", *DATAFUSION],
    "sealed": [*DATAFUSION, *NETWORK, "tokio"],
    "attest": [*DATAFUSION, *NETWORK, "tokio"],
    "functions": [*DATAFUSION, *NETWORK, "davy-host", *KEY_HOLDERS],
    "oblivious": [*DATAFUSION, *ARROW_KERNELS, "tokio"],
    "circuits": [*DATAFUSION, *ARROW_KERNELS, "tokio"],
    "exposed": [*DATAFUSION, *NETWORK, "davy-host", *KEY_HOLDERS],
    "sandbox": [*DATAFUSION, *NETWORK],
    "enclave": [
        *("davy-catalog", "davy-circuits", "davy-host", "davy-log", "davy-store", "davy-syntax"),
        *NETWORK,
        *SQL_PARSER,
    ],
    "host": ["davy-sealed", "davy-operators", *DATAFUSION],
    "results": [*DATAFUSION, *ARROW_KERNELS, *NETWORK, "tokio", "davy-host", *KEY_HOLDERS],
    "planner": [*NETWORK, "davy-store", *KEY_HOLDERS],
    "python": ["davy-enclave", "davy-host"],
}

# Cranelift's code generator, as against the few data structures that a runtime shares with it.
COMPILER = [f"cranelift-{part}" for part in ("codegen", "frontend", "native")]
COMPILER += ["regalloc2", "wasmtime-cranelift", "wasmtime-internal-cranelift"]


def matching(crates, patterns):
    return sorted(crate for crate in crates if any(fnmatchcase(crate, p) for p in patterns))


@functools.cache
def symbols(binary):
    return subprocess.check_output(["nm", "--demangle", binary], text=True)


def grammar(binary):
    """The rules of SQL's grammar that `binary` can parse."""
    return set(re.findall(r"sqlparser::parser::\S*?::(parse_\w+)", symbols(binary)))


def linked(binary):
    """The crates that the symbols of `binary` name."""
    paths = re.findall(r"(?<![\w:])([a-z][a-z0-9_]*)(?:\[\w+\])?::", symbols(binary))
    return {crate.replace("_", "-") for crate in set(paths)}


@pytest.mark.parametrize("crate", NEVER)
def test_a_crate_has_none_of_the_dependencies_that_it_must_not(crate):
    assert matching(dependencies(crate), NEVER[crate]) == []


def test_the_same_patterns_find_what_the_client_does_depend_on():
    for patterns in (DATAFUSION, NETWORK, SQL_PARSER, ARROW_KERNELS):
        assert matching(dependencies("client"), patterns)


def test_the_enclave_has_no_network_client_sql_parser_or_compiler():
    """Cargo merges features across the workspace, so a clean tree does not prove a clean binary."""
    crates = linked(PACKAGED_ENCLAVE)
    assert {"davy-sealed", "datafusion-physical-plan", "parquet"} <= crates
    assert matching(crates - {"sqlparser"}, [*NEVER["enclave"], *COMPILER]) == []
    # Once the client asks for SQL, all of DataFusion splits dotted names with that crate.
    assert grammar(PACKAGED_ENCLAVE) <= {"parse_multipart_identifier"}
    assert {"parse_expr", "parse_query"} <= grammar(_native.__file__)


def test_the_host_has_the_network_clients_and_nothing_that_opens_sealed_bytes():
    crates = linked(PACKAGED_HOST)
    assert {"hyper", "reqwest", "rustls"} <= set(matching(crates, NETWORK))
    assert matching(crates, NEVER["host"]) == []
