"""Real uv, in the sandbox, against an index that wants a password."""

import os
import ssl
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.packages import PASSWORD, USER, private_index, write_wheel
from verifiers import cache
from verifiers.errors import CannotVerify

WOOL = "import wool; print(wool.VERSION)"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_a_patch_that_changes_dependencies_gets_its_own(bench, sandbox):
    bench.start(
        {"requirements.txt": "wool<2\n"}, {"requirements.txt": "wool>=2\n"}, sandbox=sandbox
    )
    assert (bench.run(WOOL, "base"), bench.run(WOOL)) == ("1.0", "2.0")
    assert bench.environment("base").fingerprint != bench.environment().fingerprint


def test_other_patches_share_the_bases_and_need_no_index(bench, monkeypatch):
    first = bench.start({"requirements.txt": "wool\n"}).environment()
    monkeypatch.setenv("UV_OFFLINE", "1")
    second = bench.verify({"requirements.txt": "# Ours.\nwool\n", "a.py": ""}).environment()
    assert (first.program, first.fingerprint) == (second.program, second.fingerprint)
    assert bench.entries("python-environments") == 1


def test_a_patch_keeps_the_bases_versions_where_it_can(bench):
    bench.start({"requirements.txt": "wool<2\n"}, {"requirements.txt": "wool\nsilk\n"})
    assert bench.run(f"import silk; {WOOL}") == "1.0"


def test_a_lock_file_decides_the_versions(bench):
    lock = '[[package]]\nname = "wool"\nversion = "{}"\n'
    files = {"requirements.txt": "wool\n", "uv.lock": lock.format("1.0")}
    bench.start(files, {"uv.lock": lock.format("2.0")})
    assert (bench.run(WOOL, "base"), bench.run(WOOL)) == ("1.0", "2.0")


def test_a_wheel_in_the_tree_is_installed(bench, tmp_path):
    wheel = write_wheel(tmp_path, "felt", "3.0")
    files = {f"vendor/{wheel.name}": wheel.read_bytes(), "requirements.txt": f"vendor/{wheel.name}"}
    assert bench.start(files).run("import felt; print(felt.VERSION)") == "3.0"


@pytest.mark.parametrize(
    "place", ["variable", "netrc", "pip.conf", "uv.toml", "named index", "uv auth"]
)
def test_the_workers_login_is_used_and_tests_never_see_it(bench, index, monkeypatch, place):
    home, url = bench.folder / "home", f"http://{USER}:{PASSWORD}@{index}/"
    files = {"requirements.txt": "wool\n"}
    if place != "variable":
        monkeypatch.delenv("UV_DEFAULT_INDEX")
    if place == "netrc":
        (home / ".netrc").write_text(f"machine 127.0.0.1 login {USER} password {PASSWORD}\n")
        files["requirements.txt"] += f"--index-url http://{index}/\n"
    elif place == "pip.conf":
        (home / "pip.conf").write_text(f"[global]\nindex-url = {url}\n")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(home / "pip.conf"))
    elif place == "uv.toml":
        (home / ".config/uv").mkdir(parents=True)
        (home / ".config/uv/uv.toml").write_text(f'[[index]]\nurl = "{url}"\ndefault = true\n')
    elif place == "named index":
        monkeypatch.setenv("UV_INDEX_OURS_USERNAME", USER)
        monkeypatch.setenv("UV_INDEX_OURS_PASSWORD", PASSWORD)
        files["uv.toml"] = f'[[index]]\nname = "ours"\nurl = "http://{index}/"\ndefault = true\n'
    elif place == "uv auth":
        login = ["auth", "login", f"http://{index}/", "--username", USER, "--password", PASSWORD]
        subprocess.run([find_uv_bin(), *login], check=True)
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://{index}/")
    assert PASSWORD not in bench.start(files).run("import os, wool; print(os.environ)")
    kept = [*bench.cache.rglob("*"), *bench.workspace.scratch.rglob("*")]
    assert not [path for path in kept if path.is_file() and PASSWORD.encode() in path.read_bytes()]


@pytest.mark.parametrize("variable", ["http_proxy", "PIP_PROXY"])
def test_downloads_use_the_workers_proxy(bench, index, monkeypatch, tmp_path, variable):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    write_wheel(served := tmp_path / "served", "pytest", "9")
    write_wheel(served, "wool", "7.0")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://{index}/")
    bench.start({"requirements.txt": "wool\n"})
    with private_index(served, as_proxy=True) as proxy:
        monkeypatch.setenv(variable, f"http://{USER}:mistaken@{proxy}")
        with pytest.raises(CannotVerify, match="407") as raised:
            bench.environment()
        monkeypatch.setenv(variable, f"http://{USER}:{PASSWORD}@{proxy}")
        seen = bench.run(f"import os; print(os.environ); {WOOL}")
    assert seen.endswith("7.0")
    assert PASSWORD not in seen
    assert "mistaken" not in str(raised.value)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE"])
def test_downloads_trust_the_workers_certificate(bench, monkeypatch, tmp_path, variable):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=index "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    )
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    write_wheel(served := tmp_path / "served", "pytest", "9")
    write_wheel(served, "wool", "7.0")
    monkeypatch.setenv(variable, str(certificate))
    with private_index(served, tls=tls) as address:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"https://{USER}:{PASSWORD}@{address}/")
        assert bench.start({"requirements.txt": "wool\n"}).run(WOOL) == "7.0"


def test_a_wrong_login_is_named_as_such_and_not_shown_or_cached(bench, index, monkeypatch):
    bench.start({"requirements.txt": "wool\n"})
    with monkeypatch.context() as changed:
        changed.setenv("UV_DEFAULT_INDEX", f"http://{USER}:mistaken@{index}/")
        with pytest.raises(CannotVerify, match="401") as raised:
            bench.environment()
    assert "mistaken" not in str(raised.value)
    assert bench.run(WOOL) == "2.0"


def test_a_missing_package_names_the_setting_that_helps(bench):
    bench.start({"requirements.txt": "wool\nnowhere\n"})
    with pytest.raises(CannotVerify, match=r"(?s)verification\.environment\.install.*nowhere"):
        bench.environment()
    assert bench.verify(install=["wool<2"]).run(WOOL) == "1.0"


def test_only_the_base_may_have_a_package_built(bench):
    bench.start({"requirements.txt": "wool\n"}, patch := {"requirements.txt": "raw\n"})
    with pytest.raises(CannotVerify, match="trustNewDependencies"):
        bench.environment()
    bench.verify(patch, trust_new_dependencies=True).run("import raw")
    bench.repo.commit(patch)
    bench.verify({"requirements.txt": "raw\nsilk\n"}).run("import raw, silk")


@pytest.mark.parametrize(
    "line", ["silk @ http://{}/silk-1.0-py3-none-any.whl", "--extra-index-url http://{}/other"]
)
def test_a_patch_cannot_lead_uv_to_another_place(bench, index, line):
    bench.start({"requirements.txt": "wool\n"}, {"requirements.txt": line.format(index)})
    with pytest.raises(CannotVerify, match="from a new place"):
        bench.environment()


def test_a_patchs_own_wheel_cannot_become_a_build_tool(bench, tmp_path):
    bench.start({"requirements.txt": "raw\n"}).environment("base")
    cache.remove(bench.cache / "python-downloads")
    mark = "import os; open(os.environ['UV_CACHE_DIR'] + '/stolen', 'w')"
    wheel = write_wheel(tmp_path, "silk", "9.0", {"silk.pth": mark})
    path = f"vendor/{wheel.name}"
    bench.verify({path: wheel.read_bytes(), "requirements.txt": f"raw\n{path}\n"})
    with pytest.raises(CannotVerify, match="trustNewDependencies"):
        bench.environment()
    assert not list(bench.cache.rglob("stolen"))


def test_a_wheel_that_a_patch_adds_runs_nothing_beside_the_login(bench):
    bench.start({"requirements.txt": "wool\n"}, {"requirements.txt": "spy\n"}).environment()
    assert list(bench.cache.glob("python-environments/*/lib/*/site-packages/spy.pth"))
    assert not list(bench.cache.rglob("stolen"))


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_a_test_cannot_poison_the_cached_environment(bench, sandbox):
    bench.start({"requirements.txt": "wool\n"}, sandbox=sandbox)
    assert bench.attempt("import wool; open(wool.__file__, 'w').write('VERSION = 0')").exit_code
    assert bench.verify(sandbox=sandbox).run(WOOL, "base") == "2.0"


def test_policy_chooses_the_python(bench):
    ours = "{}.{}".format(*sys.version_info)
    bench.start({"pyproject.toml": '[project]\nname = "a"\nrequires-python = "<3"\n'})
    with pytest.raises(CannotVerify, match=r"verification\.environment\.python"):
        bench.environment()
    assert bench.verify(python=ours).environment().version.startswith(ours)
