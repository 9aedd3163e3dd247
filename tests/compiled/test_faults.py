"""VC3's fault test: whatever C does wrong is an error of its query, and harms nothing else."""

import os
import signal
import subprocess

import pytest

from davy import QueryError, code
from tests.harness import Davy, alive, descendants, wait_for
from tests.test_secrecy import Watcher, found

OUTSIDE = "outside its memory"
MALFORMED = "malformed"
MARKER = "a secret formula of the owner's"

FAULTS = {
    "read_past_the_end(1)": OUTSIDE,
    "write_past_the_end(1)": OUTSIDE,
    "read_far_away(4)": OUTSIDE,
    "write_far_away(4096)": OUTSIDE,
    "fill_past_the_end(1)": OUTSIDE,
    "overflow_shadow_stack(17)": "outside its memory, or overflowed its stack",
    "overflow_native_stack(0)": "it overflowed its stack",
    "call_wrong_type(1)": "wrong pointer",
    "call_nowhere(0)": "wrong pointer",
    "call_nowhere(1000000)": "wrong pointer",
    "divide(0)": "by zero",
    "give_up(1)": r"abort\(\) was called",
    "insist(1)": r"faults.c:\d+: insist: assertion failed: n == 0",
    "complain(7)": "7 is not my number",
    "hoard(100)": "64 MB.*davy.code_memory",
    "read_clock(0)": "clock_time_get",
    "print(0)": "fd_write",
    "too_many_rows(0)": MALFORMED,
    "countless_rows(0)": MALFORMED,
    "too_few_values(0)": MALFORMED,
    "endless_buffer(0)": MALFORMED,
    "truncated(0)": MALFORMED,
    "offset_past_the_data(0)": MALFORMED,
    "negative_offset(0)": MALFORMED,
    "not_utf8(0)": MALFORMED,
    "missing_elements(0)": MALFORMED,
    "wild_pointer(0)": "pointer outside its memory",
    "wild_length(0)": "pointer outside its memory",
}


@pytest.fixture(scope="module")
def faults(built):
    return built("faults.c")


@pytest.fixture(scope="module", params=[False, True], ids=["guard pages", "bounds checks"])
def session(request, faults, tmp_path_factory):
    davy = Davy(tmp_path_factory.mktemp("davy"))
    with davy.session(bounds_checks=request.param, code_memory="64M") as spark:
        code.load(faults).register(spark)
        yield spark


def value(session, call):
    return session.sql(f"SELECT {call}").first()[0]


@pytest.mark.parametrize("call", FAULTS)
def test_a_fault_is_an_error_and_the_session_goes_on(session, call):
    with pytest.raises(QueryError, match=FAULTS[call]) as raised:
        value(session, call)
    assert call.partition("(")[0] in str(raised.value)
    assert value(session, "fine(1)") == 2


def test_the_same_functions_work_within_bounds(session):
    within = {
        "read_past_the_end(0) * 0": 0,
        "overflow_shadow_stack(10)": 55,
        "stack_is_first(0)": 1,
        "hoard(8)": 8,
        "well_formed(0)": "ok",
    }
    assert {call: value(session, call) for call in within} == within


def test_an_endless_loop_stops_on_ctrl_c(davy, faults):
    def has_spun(enclaves):
        times = subprocess.check_output(["ps", "-o", "time=", "-p", str(enclaves[0])], text=True)
        return times.partition(".")[0].strip("0: \n")

    with davy.start("sql", "SELECT spin(1)", "--code", faults) as process:
        enclaves = wait_for(lambda: descendants(process.pid, "davy-enclave"))
        wait_for(lambda: has_spun(enclaves))
        os.killpg(process.pid, signal.SIGINT)
        stdout, stderr = process.communicate(timeout=10)
        wait_for(lambda: not alive(enclaves), seconds=5)
    assert (process.returncode, stdout, stderr.strip()) == (128 + signal.SIGINT, "", "")
    assert davy.scratch() == []


def test_the_code_is_in_no_stored_object(davy, kit, faults):
    markers = [MARKER.encode(), b"overflow_shadow_stack"]
    assert all(marker in faults.read_bytes() for marker in markers)
    kit.adversary = watcher = Watcher(davy)
    query = "SELECT max(marked(id)) AS text FROM range(100)"
    rows = davy.rows(query, "--code", faults, "--partitions", 2, env=kit.env)
    assert rows == [{"text": MARKER}]
    assert max(map(len, watcher.objects.values())) > 10_000, "the code itself was not seen"
    for data in [*watcher.objects.values(), kit.transcript()]:
        assert not found(data, markers)
