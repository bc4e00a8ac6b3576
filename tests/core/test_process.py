"""Living in someone else's process: imports, threads, forks, signals and terminals."""

import io
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import formulas
import tmr2
from tmr2._base.run import Run

FIT = tmr2.simulate(n_documents=1500, seed=0)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs affinity masks and /proc")


def test_import_loads_nothing_optional():
    code = "import sys, tmr2; tmr2.score(tmr2.simulate(seed=0)); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "tmr2._core" in loaded
    assert not loaded & {"pandas", "gensim", "sklearn", "tomotopy", "matplotlib", "dask", "jinja2"}


def test_the_command_starts_without_the_libraries_of_its_readers():
    code = "import sys, tmr2._cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "tmr2.io" in loaded
    assert not loaded & {"bs4", "clevercsv", "joblib"}


def test_several_python_threads_at_once():
    def work(_):
        return tmr2.score(FIT), tmr2.score(FIT, FIT.counts[:50]), tmr2.likelihood(FIT).perplexity

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(work, range(24))) == {work(0)}


@posix_only
def test_a_child_forked_after_use_can_score():
    expected = tmr2.score(FIT, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(tmr2.score, (FIT,), {"threads": 2}).get(60) == expected


@linux_only
def test_the_default_is_the_cores_that_the_process_may_use():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert Run.of().threads == 1
    finally:
        os.sched_setaffinity(0, allowed)


ADDRESS_SPACE = """
import resource, numpy, scipy.sparse, tmr2
def fit(n):
    theta, phi = numpy.full((5, 100), 0.01), numpy.full((100, n), 1 / n)
    return tmr2.Fit(scipy.sparse.eye_array(5, n), theta, phi)
small, large = fit(1000), fit(250_000)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 150_000_000, resource.RLIM_INFINITY))
print(tmr2.score(small, threads=1).n_terms)
tmr2.score(large, threads=1)
"""


@linux_only
def test_a_limit_on_the_address_space_is_respected():
    done = subprocess.run([sys.executable, "-c", ADDRESS_SPACE], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "1000\n")
    assert (
        "InputError: phi, with 100 topics and 250,000 terms, would need about 216 MB" in done.stderr
    )


# Each call runs in a child of its own under each limit, and prints how that ended.
UNDER_LIMITS = """
import os, resource, signal, sys, warnings, numpy, pandas, scipy.sparse, tmr2
warnings.simplefilter("ignore")
def fit(n_documents, n_topics, n_terms, length):
    ids = numpy.random.default_rng(0).integers(n_terms, size=n_documents * length)
    arrays = numpy.ones(len(ids)), ids, numpy.arange(n_documents + 1) * length
    counts = scipy.sparse.csr_array(arrays, (n_documents, n_terms))
    theta, phi = numpy.ones((n_documents, n_topics)), numpy.ones((n_topics, n_terms))
    return tmr2.Fit(counts, theta, phi, normalize="rows")
wide, long = fit(20, 40, 200_000, 50), fit(2, 20, 100_000, 1_000_000)
limit, field = getattr(resource, sys.argv[1]), int(sys.argv[2])
for call in (
    lambda: tmr2.score(wide),
    lambda: tmr2.diagnose(wide),
    lambda: tmr2.score(long, long.counts),
    lambda: tmr2.predictive_score(wide, 2 * wide.counts),
    lambda: tmr2.simulate(n_documents=200_000, n_topics=20, length=5),
):
    for megabytes in (1, 30, 60, 90, 120, 160, 200, 240, 300, 400, 4000):
        if not (child := os.fork()):
            signal.alarm(120)
            pages = int(open("/proc/self/statm").read().split()[field])
            resource.setrlimit(limit, [pages * resource.getpagesize() + (megabytes << 20)] * 2)
            try:
                call()
            except (MemoryError, tmr2.InputError):
                os._exit(7)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end=" ", flush=True)
    print(flush=True)
"""


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize("limit", ["RLIMIT_AS 0", "RLIMIT_DATA 5"])
def test_a_limit_on_memory_gives_an_exception_and_never_an_abort(limit):
    command = [sys.executable, "-c", UNDER_LIMITS, *limit.split()]
    calls = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    assert [(ends[0], set(ends), ends[-1]) for ends in calls] == [("7", {"0", "7"}, "0")] * 5


@posix_only
@pytest.mark.parametrize(
    "endless",
    [
        "tmr2.score(fit, itertools.repeat([(0, 1)]))",
        "tmr2.sample(fit.theta, fit.phi, 2 * 10**9)",
        "tmr2._core.Inference(fit.phi, [.1] * 50, (10**15, 0, 1e-9), run).infer(rows, run)",
        "own = tmr2._fit.own_fit; own._N_OUTER_SWEEPS = 10**5;"
        "own.fit_topics(fit.counts, tuple(map(str, range(5000))), 50, 0, run)",
    ],
)
def test_ctrl_c_stops_endless_work(endless):
    code = (
        "import itertools, signal, tmr2; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "fit = tmr2.simulate(seed=0); run = tmr2._base.run.Run(2);"
        f"rows = tmr2._tables.rows.Rows.of(fit.counts); print(flush=True); {endless}"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("is_terminal", "progress", "is_slow", "is_shown"),
    [
        (True, None, True, True),
        (False, None, True, False),
        (True, False, True, False),
        (False, True, False, True),
    ],
)
def test_progress_bar(monkeypatch, is_terminal, progress, is_slow, is_shown):
    def stream():
        time.sleep(1.6 * is_slow)
        yield from formulas.bags(FIT.counts[:20])

    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    tmr2.score(FIT, stream(), progress=progress)
    assert (" documents" in screen.getvalue()) == is_shown
