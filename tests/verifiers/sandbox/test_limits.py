"""Confined code ends when it should, and leaves nothing."""

import fcntl
import os
import pickle
import subprocess
import sys

import pytest

from tests.support.stack import wait_until

# The lock is held for as long as a daemon, twice forked and in a session of its own, lives.
DAEMON = """
import fcntl, signal
fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX)
if not os.fork():
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if not os.fork():
        open("started", "w").close()
        time.sleep(600)
    os._exit(0)
while not os.path.exists("started"):
    time.sleep(0.01)
"""


def daemon_lives(inmate):
    with open(inmate.tree / "lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_no_process_outlives_the_command(inmate):
    inmate.passes(DAEMON)
    assert not daemon_lives(inmate)


def test_no_process_outlives_a_killed_worker(inmate):
    script = "import pickle, sys; sandbox, spec = pickle.load(sys.stdin.buffer); sandbox.run(spec)"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as worker:
        pickle.dump((inmate.sandbox, inmate.spec(DAEMON + "time.sleep(600)")), worker.stdin)
        worker.stdin.close()
        wait_until((inmate.tree / "started").exists)
        assert daemon_lives(inmate)
        worker.kill()
    wait_until(lambda: not daemon_lives(inmate))


def test_a_hang_is_ended(inmate):
    done = inmate.run("time.sleep(600)", limits={"seconds": 0.2})
    assert done.exceeded == "time"
    assert done.exit_code


def test_a_flood_of_output_is_cut(inmate):
    done = inmate.run("while True: print('x' * 999)", limits={"output_bytes": 5000})
    assert (done.exceeded, len(done.output)) == ("output", 5000)


@pytest.mark.parametrize(
    "greed",
    [
        "kept = b'x' * (150 << 20)",
        "os.fork(); os.fork(); kept = b'x' * (35 << 20)",
        "os.posix_fallocate(os.memfd_create('m'), 0, 150 << 20)",
    ],
)
def test_memory_is_limited_for_all_processes_together(inmate, greed):
    process = inmate.start(f"{greed}; time.sleep(600)", limits={"memory_mb": 100})
    try:
        assert wait_until(lambda: process.exceeded) == "memory"
    finally:
        process.end()


def test_memory_that_no_process_shows_cannot_be_taken(inmate):
    inmate.passes("""
        import ctypes
        libc = ctypes.CDLL(None)
        for size in (1 << 20, 1 << 32):
            assert libc.shmget(0, ctypes.c_size_t(size), 0o600) == -1
        assert libc.msgget(0, 0o600) == libc.semget(0, 1, 0o600) == -1
    """)


def test_processes_are_limited(inmate):
    done = inmate.run(
        """
        for _ in range(40):
            if not os.fork():
                break
        time.sleep(600)
        """,
        limits={"processes": 10},
    )
    assert done.exceeded == "processes" or "BlockingIOError" in done.output
    assert done.exceeded != "time"


def test_a_run_leaks_no_descriptor(inmate):
    before = len(os.listdir("/proc/self/fd"))
    assert inmate.run("sys.exit(7)").exit_code == 7
    assert len(os.listdir("/proc/self/fd")) <= before
