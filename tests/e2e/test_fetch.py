"""Downloads, against a server that misbehaves."""

import zipfile

import pytest
from support.index_server import IndexServer
from support.installing import MIB, contents, site_packages, write_lock
from support.wheels import make_wheel, noise

SIZE = 18 * MIB  # five pieces
PAYLOAD = noise(SIZE)
SECRET = "planted-secret"


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    files = {"big/__init__.py": "", "big/payload": PAYLOAD}
    folder = tmp_path_factory.mktemp("big")
    return make_wheel(folder, "big", "2.0", files=files, compression=zipfile.ZIP_STORED)


@pytest.fixture
def small(wheels):
    return make_wheel(wheels, "small", "1.0")


def has_payload(sw) -> bool:
    return (site_packages(sw.venv) / "big/payload").read_bytes() == PAYLOAD


@pytest.mark.parametrize("sizes", [True, False])
def test_a_large_file_comes_in_ranges(sw, index, big, sizes):
    sw("sync", write_lock(sw, index, big, sizes=sizes))
    requests = index.requests_for(".whl")
    assert {request.status for request in requests} == {206}
    assert index.bytes_served(".whl") == big.stat().st_size
    assert has_payload(sw)


def test_one_range_does_not_wait_for_another(sw, index, big):
    index.fail("stall", ".whl", after=0, skip=1)
    with sw.start("sync", write_lock(sw, index, big), env={"UV_HTTP_TIMEOUT": "20"}) as process:
        while len(index.requests) < 5 and process.poll() is None:
            index.closing.wait(0.02)
        process.kill()
    assert len({request.headers["range"] for request in index.requests}) == 5
    assert len({request.client_port for request in index.requests}) >= 4


def test_a_server_without_ranges_sends_the_file_once(sw, index, big):
    index.ranges = False
    sw("sync", write_lock(sw, index, big))
    assert [request.status for request in index.requests] == [200]
    assert has_payload(sw)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("ignore-range", dict(skip=1)),
        ("status", dict(status=416, times=1)),
        ("status", dict(status=503, times=2)),
        ("status", dict(status=429, skip=1, times=4, retry_after=1)),
        ("truncate", dict(times=5)),
        ("reset", dict(skip=1, times=4)),
        ("change", dict(skip=2, times=1)),
    ],
)
def test_a_passing_fault_is_overcome(sw, index, big, kind, options):
    index.fail(kind, ".whl", **options)
    sw("sync", write_lock(sw, index, big), env={"UV_HTTP_RETRIES": "4"})
    assert has_payload(sw)


def test_a_stalled_connection_is_given_up(sw, index, small):
    index.fail("stall", ".whl", times=1, after=0)
    sw("sync", write_lock(sw, index, small), env={"UV_HTTP_TIMEOUT": "1"})
    assert len(index.requests) == 2


def test_a_stalled_range_is_taken_up_where_it_stopped(sw, index, big):
    index.fail("stall", ".whl", skip=1, times=1)
    sw("sync", write_lock(sw, index, big), env={"UV_HTTP_TIMEOUT": "1", "UV_HTTP_RETRIES": "4"})
    assert has_payload(sw) and index.bytes_served() < 2 * SIZE


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed(sw, index, small, status):
    index.fail("status", status=status, times=1, retry_after=1)
    sw("sync", write_lock(sw, index, small))
    refused, served = index.requests
    assert served.arrived - refused.arrived >= 1


@pytest.mark.parametrize("kind", ["reset", "status", "stall"])
def test_a_passing_fault_of_the_index_itself_is_overcome(sw, index, small, kind):
    index.add(small)
    # Both we and uv read its pages, and each meets the fault once.
    for skip in (0, 1):
        index.fail(kind, "small/", times=1, skip=skip)
    sw("install", "small", env={"UV_HTTP_TIMEOUT": "1", "UV_HTTP_RETRIES": "3"})
    assert sw.installed() == {"small": "1.0"}


def test_a_file_with_no_hash_that_changes_between_ranges_is_never_mixed(sw, index, wheels, big):
    files = {"big/__init__.py": "", "big/payload": PAYLOAD[::-1]}
    newer = make_wheel(wheels, "big", "2.0", files=files, compression=zipfile.ZIP_STORED)
    index.fail("change", ".whl", skip=2, content=newer.read_bytes())
    sw("sync", write_lock(sw, index, big, algorithm=None))
    assert (site_packages(sw.venv) / "big/payload").read_bytes() == PAYLOAD[::-1]


def test_one_stream_starts_again_when_it_breaks(sw, index, big):
    index.ranges = False
    index.fail("truncate", ".whl", times=1)
    sw("sync", write_lock(sw, index, big))
    assert has_payload(sw)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("corrupt", {}, "its sha256 hash is"),
        ("truncate", dict(after=MIB), "cut short"),
        ("reset", dict(after=MIB), "cannot fetch"),
        ("status", dict(status=503), "answered 503"),
        ("status", dict(status=429, skip=1), "answered 429"),
        ("change", dict(skip=1), "its sha256 hash is"),
    ],
)
def test_a_lasting_fault_is_reported_and_the_old_environment_works(
    sw, index, wheels, big, kind, options, message
):
    sw("sync", write_lock(sw, index, make_wheel(wheels, "big", "1.0")))
    before = contents(sw.venv)
    index.fail(kind, ".whl", **options)
    lock = write_lock(sw, index, big)

    error = sw("sync", lock, status=2).stderr
    assert big.name in error and message in error and "hint:" in error
    assert contents(sw.venv) == before
    assert sw.python("import big; print(big.__version__)") == "1.0"

    index.heal()
    sw("sync", lock)
    assert has_payload(sw)


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_not_retried(sw, index, small, status):
    index.fail("status", status=status)
    assert f"answered {status}" in sw("sync", write_lock(sw, index, small), status=2).stderr
    assert len(index.requests) == 1
    assert not sw.venv.exists()


def test_the_next_run_fetches_only_what_is_missing(sw, index, big):
    lock = write_lock(sw, index, big)
    index.fail("truncate", ".whl", after=17 * MIB)
    sw("sync", lock, status=2)
    index.heal()
    index.requests.clear()
    sw("sync", lock)
    assert index.bytes_served() == big.stat().st_size - 17 * MIB
    assert has_payload(sw)


def test_a_killed_download_is_resumed(sw, index, big):
    lock = write_lock(sw, index, big)
    index.fail("stall", ".whl", after=17 * MIB)
    with sw.start("sync", lock) as process:
        while not any(sw.cache.glob("*/work/*/pieces")):
            assert process.poll() is None
            index.closing.wait(0.02)
        process.kill()
    index.heal()
    index.requests.clear()
    sw("sync", lock)
    assert index.bytes_served() < big.stat().st_size
    assert has_payload(sw)


def test_damaged_pieces_of_an_earlier_run_are_fetched_again(sw, index, big):
    lock = write_lock(sw, index, big)
    index.fail("truncate", ".whl", after=17 * MIB)
    sw("sync", lock, status=2)
    index.heal()
    with next(sw.cache.glob("*/work/*/data")).open("r+b") as pieces:
        pieces.write(bytes(MIB))
    sw("sync", lock)
    assert has_payload(sw)


def test_a_file_known_by_md5_is_checked_and_cached(sw, index, small):
    lock = write_lock(sw, index, small, algorithm="md5")
    index.fail("corrupt", times=1)
    assert "its md5 hash is" in sw("sync", lock, status=2).stderr
    sw("sync", lock)
    sw("sync", lock, "--env", "second")
    assert len(index.requests) == 2


def test_a_file_with_no_hash_is_fetched_again_when_it_has_changed(sw, index, wheels):
    for text in ("first", "second"):
        wheel = make_wheel(wheels, "nightly", "1", files={"nightly.py": text})
        lock = write_lock(sw, index, wheel, algorithm=None)
        sw("sync", lock, "--env", text)
        assert (site_packages(sw.project / text) / "nightly.py").read_text() == text
    index.requests.clear()
    sw("sync", lock, "--env", "unchanged")
    assert index.bytes_served() == 1
    index.close()
    assert "cannot fetch" in sw("sync", lock, "--env", "unreachable", status=2).stderr
    sw("sync", lock, "--env", "unreachable", "--offline")
    assert sw.installed(sw.project / "unreachable") == {"nightly": "1"}


@pytest.mark.parametrize("source", ["index", "netrc"])
def test_a_login_does_not_follow_a_redirect_or_leak(sw, index, big, source):
    index.login = ("user", SECRET)
    lock = write_lock(sw, index, big)
    if source == "netrc":
        variables = {"NETRC": sw.write("netrc", f"machine 127.0.0.1 login user password {SECRET}")}
    else:
        variables = {"UV_DEFAULT_INDEX": index.index_url().replace("://", f"://user:{SECRET}@")}
    with IndexServer() as mirror:
        mirror.add(big)
        # A netrc entry is for a host, whatever the port.
        target = mirror.url.replace("127.0.0.1", "localhost") if source == "netrc" else mirror.url
        index.fail("redirect", target=target)
        mirror.fail("status", status=403, times=1)
        output = sw("sync", lock, env=variables, status=2).stderr
        output += sw("sync", lock, env=variables).stderr
    assert has_payload(sw)
    assert not any("authorization" in request.headers for request in mirror.requests)
    assert SECRET not in output
    kept = [path for top in (sw.cache, sw.venv) for path in top.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in path.read_bytes() for path in kept)


def test_a_login_does_not_follow_the_redirect_of_a_page(sw, index, small):
    index.login = ("user", SECRET)
    with IndexServer() as mirror:
        mirror.add(small)
        index.fail("redirect", target=mirror.url)
        address = index.index_url().replace("://", f"://user:{SECRET}@")
        sw("install", "small", env={"UV_DEFAULT_INDEX": address})
    assert sw.installed() == {"small": "1.0"} and mirror.requests_for("small/")
    assert not any("authorization" in request.headers for request in mirror.requests)


def test_a_redirect_cannot_loop_or_reach_a_local_file(sw, index, small):
    lock = write_lock(sw, index, small)
    index.fail("redirect", target=f"file://{small.parent}", times=1)
    assert "not http or https" in sw("sync", lock, status=2).stderr
    index.fail("redirect", target=index.url)
    assert "too many times" in sw("sync", lock, status=2).stderr


def test_a_certificate_is_checked(sw, small, tmp_path):
    with IndexServer(tls=tmp_path / "tls") as server:
        lock = write_lock(sw, server, small)
        assert "SSL_CERT_FILE" in sw("sync", lock, status=2).stderr
        assert server.requests == []
        sw("sync", lock, env={"SSL_CERT_FILE": server.ca_file, "PIP_CERT": server.ca_file})
        insecure = {"UV_INSECURE_HOST": f"127.0.0.1:{server.port}"}
        sw("sync", lock, "--env", "second", "--cache-dir", "cache", env=insecure)
        assert len(server.requests) == 2


def test_the_proxy_variables_are_honoured(sw, index, small):
    with IndexServer() as proxy:
        lock = write_lock(sw, index, small)
        proxy.add(small)
        sw("sync", lock, env={"HTTP_PROXY": proxy.url})
        assert (len(proxy.requests), len(index.requests)) == (1, 0)
        direct = {"HTTP_PROXY": proxy.url, "NO_PROXY": "127.0.0.1"}
        sw("sync", lock, "--env", "second", "--cache-dir", "cache", env=direct)
        assert (len(proxy.requests), len(index.requests)) == (1, 1)
