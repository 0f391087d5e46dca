"""The CPU back end under what hosts do to their processes. A hang fails by the time limit."""

import os
import shutil
import signal

import pytest
from harness import BUILD, SANITIZER, TESTS, linux_only, native_only, program, run, unsanitized
from linking import CPU

pytestmark = [linux_only, native_only]

MODULES = BUILD / "shim/cpu"
SUPPRESSED = TESTS / "cpu/thread_sanitizer.txt"
# More threads than cores make the races likelier, and give a one-core machine some too.
CROWDED = {"OMP_NUM_THREADS": "4"}


def host(name):
    if not program(f"tests/cpu/{name}").exists():
        pytest.skip(f"{name} needs the whole back end, and this build has only a part")
    return program(f"tests/cpu/{name}")


def hazard(name, status=0, **variables):
    return run(host("hazards"), name, env=CPU | variables, status=status)


def sanitizer_options(**options):
    """Adds to the options that this run's sanitizers already have."""
    added = ":".join(f"{name}={value}" for name, value in options.items())
    return {
        "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:{added}",
        "TSAN_OPTIONS": f"{os.environ.get('TSAN_OPTIONS', '')}:{added}:suppressions='{SUPPRESSED}'",
    }


# What the threads of a process that ends early still hold is no leak, and they are not joined.
ENDS_EARLY = {"detect_leaks": 0, "report_thread_leaks": 0, "atexit_sleep_ms": 0}


@pytest.mark.parametrize("threads", [{}, CROWDED])
def test_one_thread_forks_while_another_multiplies(threads):
    hazard("fork-during-products", **threads)


@unsanitized
def test_a_forked_child_gets_errors_and_ends_whichever_locks_were_held():
    hazard("use-in-forked-children")


@unsanitized
def test_a_child_that_is_forked_while_the_process_exits_does_too():
    hazard("fork-during-exit", status=7)


@pytest.mark.parametrize("work", ["products", "eigenvectors", "convolutions"])
@pytest.mark.parametrize("threads", ["1", "2", "4"])
def test_main_returns_while_other_threads_work(work, threads):
    options = sanitizer_options(**ENDS_EARLY)
    for _ in range(15 if SANITIZER == "none" else 2):
        hazard(f"return-during-{work}", status=7, OMP_NUM_THREADS=threads, **options)


@unsanitized
def test_the_process_ends_when_the_hosts_last_thread_does():
    hazard("end-main-thread", **CROWDED)


@pytest.mark.parametrize("threads", [{"OMP_NUM_THREADS": "1"}, {}, CROWDED])
def test_a_small_stack_is_enough(threads):
    hazard("small-stack", **threads)


@unsanitized
def test_a_product_with_little_memory_is_right_or_refused_and_works_later():
    assert hazard("product-with-little-memory").stdout in {
        "right, then right\n",
        "no memory, then right\n",
    }


@unsanitized
@pytest.mark.parametrize("threads", [{}, CROWDED])
def test_each_library_is_right_or_says_that_it_has_no_memory(threads):
    assert "out of memory" in hazard("work-with-no-memory", **threads).stderr


@unsanitized
@pytest.mark.parametrize("threads", [{}, CROWDED])
def test_memory_may_run_out_in_the_middle_of_a_convolution(threads):
    hazard("plan-while-memory-vanishes", **threads)


@unsanitized
def test_everything_works_on_one_thread_where_no_other_can_be_started():
    said = hazard("no-more-threads", **CROWDED).stdout
    if said == "no limit\n":
        pytest.skip("this system does not enforce RLIMIT_NPROC")
    assert said == "0 other threads\n"


@unsanitized
def test_concurrent_callers_do_not_burn_each_others_time():
    """Processor time, with a wide margin. The benchmark `callers` has the exact figure."""
    alone = min(float(hazard("time-1-caller", OMP_NUM_THREADS="1").stdout) for _ in range(3))
    together = sorted(float(hazard("time-16-callers").stdout) for _ in range(5))
    assert together[2] < 4 * alone


@unsanitized
@pytest.mark.parametrize(
    ("variables", "workers"),
    [
        ({"OMP_NUM_THREADS": "1"}, 0),
        ({"OMP_NUM_THREADS": "3"}, 2),
        ({"OMP_NUM_THREADS": "3,2"}, 2),
        ({"OMP_NUM_THREADS": "8", "OMP_THREAD_LIMIT": "2"}, 1),
    ],
)
def test_one_setting_limits_the_threads_of_every_library(variables, workers):
    assert len(hazard("list-threads", **variables).stdout.splitlines()) == workers


@unsanitized
def test_its_threads_leave_the_hosts_signals_to_the_host():
    masks = [
        int(line.split()[1], 16) for line in hazard("list-threads", **CROWDED).stdout.splitlines()
    ]
    assert masks
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGCHLD, signal.SIGALRM, signal.SIGUSR1:
        assert all(mask >> (number - 1) & 1 for mask in masks)


def test_openmps_binding_does_not_tie_the_hosts_thread_to_a_core():
    cores = len(os.sched_getaffinity(0))
    assert hazard("count-own-cores", OMP_PROC_BIND="true").stdout == f"{cores}\n"


def test_the_hosts_own_openmp_openblas_and_onednn_are_as_it_left_them():
    if SANITIZER == "thread":
        pytest.skip("ThreadSanitizer cannot see how the host's own OpenMP threads wait")
    settings, product, ours, its_own = run(host("neighbour"), env=CPU).stdout.splitlines()
    assert (settings, product) == ("OpenMP 5, OpenBLAS 3", "right")
    assert ours == "the back end started 0 of OpenMP's threads"
    assert its_own == "the host started 4"


def test_a_destroyed_handle_is_that_librarys_error():
    """The numbers are those of NVIDIA's headers."""
    said = run(host("destroyed"), env=CPU).stdout.splitlines()
    assert said == [
        "cublas 1 1",  # CUBLAS_STATUS_NOT_INITIALIZED
        "cudnn 2000 2000",  # CUDNN_STATUS_BAD_PARAM
        "cusolver 1 1",  # CUSOLVER_STATUS_NOT_INITIALIZED
        "cusparse 3 3",  # CUSPARSE_STATUS_INVALID_VALUE
        "cufft 1 1",  # CUFFT_INVALID_PLAN
        "curand 101 101",  # CURAND_STATUS_NOT_INITIALIZED
        "tensor 2000 2000",
        "layout 7 7",  # CUBLAS_STATUS_INVALID_VALUE
    ]


@pytest.mark.parametrize("lost", ["libdnnl", "module"])
def test_without_onednn_only_the_convolutions_speed_is_lost(tmp_path, lost):
    host("hazards")
    if not (MODULES / "gpushim-onednn.so").exists():
        pytest.skip("this build has no oneDNN")
    shutil.copy(BUILD / "shim/libgpushim.so.0", tmp_path)
    (tmp_path / "gpushim").mkdir()
    shutil.copy(MODULES / "gpushim-cpu.so", tmp_path / "gpushim")
    if lost == "libdnnl":
        shutil.copy(MODULES / "gpushim-onednn.so", tmp_path / "gpushim")
        for major in 2, 3:
            (tmp_path / f"libdnnl.so.{major}").touch()

    assert "oneDNN" not in hazard("product", LD_LIBRARY_PATH=tmp_path).stderr
    log = hazard("convolution", LD_LIBRARY_PATH=tmp_path).stderr
    assert log.count("slower, because oneDNN cannot be used") == 1
    assert ("libdnnl.so" if lost == "libdnnl" else "gpushim-onednn.so") in log


@pytest.mark.parametrize("seed", range(1, 7 if SANITIZER == "none" else 3))
def test_sixteen_threads_with_forks_small_stacks_a_memory_limit_and_an_early_exit(seed):
    options = sanitizer_options(**ENDS_EARLY, allocator_may_return_null=1, quarantine_size_mb=8)
    threads = CROWDED if seed % 2 == 0 else {}
    result = run(host("stress"), str(seed), env=CPU | options | threads, status=7)
    assert "Sanitizer: data race" not in result.stderr
    assert result.stdout == ""
