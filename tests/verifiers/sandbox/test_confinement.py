"""What confined code cannot reach. Every target is a file, server or process of the test's own."""

import os
import socket
import subprocess
import tempfile

import pytest


def test_files_outside_cannot_be_read(inmate, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / "key").write_text("private")
    monkeypatch.setenv("HOME", str(home))
    (inmate.tree / "link").symlink_to(home / "key")
    inmate.passes(f"""
        assert refused(lambda: open({str(home / "key")!r}))
        assert refused(lambda: os.listdir({str(home)!r}))
        assert refused(lambda: open("link"))
        assert refused(lambda: open("/proc/{os.getpid()}/root{home}/key"))
        assert os.listdir(os.environ["HOME"]) == []
    """)


def test_the_workers_variables_stay_outside(inmate):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"TOKEN": "private"}) as other:
        printed = inmate.passes(
            f"""
            assert refused(lambda: open("/proc/{other.pid}/environ").read())
            print(*sorted(set(os.environ) - {{"PWD"}}))
            """,
            variables={"GIVEN": "1"},
        )
    assert printed == "GIVEN HOME LANG LOGNAME PATH PYTHONHASHSEED TMPDIR TZ USER\n"


def test_what_is_shown_cannot_be_changed(inmate, tmp_path):
    shown = tmp_path / "environment"
    shown.mkdir()
    (file := shown / "module.py").write_text("honest")
    before = file.stat()
    inmate.passes(
        f"""
        file = {str(file)!r}
        assert open(file).read() == "honest"
        os.symlink(file, "link")
        for action in (
            lambda: open(file, "a"),
            lambda: open(file + "c", "w"),
            lambda: os.open(file, os.O_RDONLY | os.O_TRUNC),
            lambda: os.truncate(file, 0),
            lambda: os.unlink(file),
            lambda: os.rename(file, "taken"),
            lambda: os.link(file, "taken"),
            lambda: os.chmod(file, 0),
            lambda: os.chmod("link", 0),
            lambda: os.fchmod(os.open(file, os.O_RDONLY), 0),
            lambda: os.utime(file, (0, 0)),
            lambda: os.setxattr(file, "user.mark", b"x"),
        ):
            assert refused(action), action.__code__.co_firstlineno
        refused(lambda: open({str(tmp_path / "planted")!r}, "w"))
        """,
        readable=[shown],
    )
    assert (file.stat().st_ctime_ns, os.listdir(shown)) == (before.st_ctime_ns, ["module.py"])
    assert not (tmp_path / "planted").exists()


def test_ordinary_work_is_possible(inmate):
    inmate.passes("""
        import asyncio, getpass, multiprocessing, shutil, subprocess, tempfile, threading
        open("script", "w").write("#!/bin/sh\\necho ran")
        os.chmod("script", 0o755)
        os.utime("script", (5, 5))
        copy = shutil.copy2("script", tempfile.mkdtemp())
        assert subprocess.check_output(copy) == b"ran\\n" and os.stat(copy).st_mtime == 5
        assert getpass.getuser() == "swarm"
        with multiprocessing.Manager() as manager, multiprocessing.Pool(1) as pool:
            assert pool.map(abs, manager.list([-1])) == [1]
        child = subprocess.Popen(["sleep", "100"], start_new_session=True)
        os.killpg(child.pid, 15)
        assert child.wait() == -15

        async def echo():
            server = await asyncio.start_server(lambda _, out: out.write(b"hi"), "localhost", 0)
            reader, _ = await asyncio.open_connection(*server.sockets[0].getsockname()[:2])
            return await reader.read(2)
        assert asyncio.run(echo()) == b"hi"
    """)
    assert (inmate.tree / "script").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize("network", [False, True])
def test_a_unix_socket_outside_cannot_be_reached(inmate, network):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(path := f"{folder}/redis.sock")
        server.listen()
        (inmate.tree / "link").symlink_to(path)
        inmate.passes(
            f"""
            import socket
            for name in ({path!r}, "link"):
                assert refused(lambda: socket.socket(socket.AF_UNIX).connect(name))
            """,
            network=network,
        )


def test_the_machines_loopback_needs_the_network(inmate):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
            datagrams.bind(("127.0.0.1", 0))
            inmate.passes(f"""
                import socket
                assert refused(lambda: socket.create_connection({address}))
                assert refused(lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, {address}))
                send = lambda: socket.socket(type=2).sendto(b"x", {datagrams.getsockname()})
                refused(send)
            """)
            with pytest.raises(BlockingIOError):
                datagrams.recv(1, socket.MSG_DONTWAIT)
        inmate.passes(f"import socket; socket.create_connection({address})", network=True)


def test_a_process_outside_cannot_be_touched(inmate):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other:
        inmate.passes(f"""
            import resource
            assert refused(lambda: os.kill({other.pid}, 15))
            assert refused(lambda: os.killpg({other.pid}, 15))
            assert refused(lambda: os.setpriority(os.PRIO_PROCESS, {other.pid}, 19))
            assert refused(lambda: resource.prlimit({other.pid}, resource.RLIMIT_NOFILE, (0, 0)))
            assert refused(lambda: open("/proc/{other.pid}/mem", "rb"))
        """)
        assert other.poll() is None


def test_it_has_no_privileges_and_cannot_gain_any(inmate):
    inmate.passes("""
        import ctypes
        status = open("/proc/self/status").read()
        assert "CapEff:\\t0000000000000000" in status and "NoNewPrivs:\\t1" in status
        assert ctypes.CDLL(None).unshare(0x10000000) == -1
    """)
