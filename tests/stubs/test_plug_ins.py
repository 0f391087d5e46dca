"""What a plug-in has registered ends with it, and plug-ins of two CUDA majors may share a host."""

import pytest
from harness import WINDOWS, fake, linux_only, native, run, with_back_end
from linking import CPU, INCLUDES, NOTHING, file_of, lines, link, listing, stubs

NO_KERNEL_IMAGE = 209  # From CUDA's documentation.
SHARED = ["-shared", *(["-Wl,--export-all-symbols"] if WINDOWS else ["-fPIC"])]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return link("unloading.c", tmp_path_factory.mktemp("host") / "host", *stubs("cudart"))


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """The verb that loads each of two plug-ins. They are alike, and so get the same address."""
    folder = tmp_path_factory.mktemp("plug-ins")
    files = {
        name: link(
            "registering.c", folder / f"{name}.so", *SHARED, f'-DNAME="{name}"', *stubs("cudart")
        )
        for name in "ab"
    }
    return {name: f"load={native(file)}" for name, file in files.items()}


@pytest.mark.parametrize("successor", [None, "a", "b"])
def test_a_log_callback_ends_with_its_plug_in(host, load, successor):
    next_one = [load[successor]] if successor else []
    result = run(
        host, load["a"], "call=set_callback", "log", "unload", *next_one, "log", env=NOTHING
    )
    assert result.stdout.splitlines() == ["callback of a"]
    assert result.stderr.count("Could not load") == 1


def test_a_plug_in_that_is_loaded_again_may_set_it_again(host, load):
    visit = [load["a"], "call=set_callback", "log", "unload"]
    assert lines(host, *visit, *visit, *visit, env=NOTHING) == ["callback of a"] * 3


def test_a_log_callback_ends_with_the_plug_in_that_holds_its_context(host, load):
    said = lines(host, load["a"], "callback-with-its-data", "log", "unload", "log", env=NOTHING)
    assert said == ["the host's callback, for a"]


def test_the_hosts_own_callback_outlives_a_plug_in(host, load):
    verbs = [load["a"], "call=set_callback", "callback=itself", "unload", "log"]
    assert lines(host, *verbs, env=NOTHING) == ["the host's callback, for itself"]


def test_a_callback_that_was_replaced_is_not_kept_by_an_opened_library(host, tmp_path):
    fake(tmp_path, file_of("cudart"), source="cudart.c", links=INCLUDES)
    verbs = ["callback=first", "count", "callback=second", "allocate"]
    said = lines(host, *verbs, env=NOTHING | {"GPUSHIM_PATH": tmp_path})
    assert said[-3:-1] == ["count 0", "the host's callback, for second"]


def test_a_callback_lasts_through_exit_unless_its_plug_in_is_unloaded_then(host, load):
    verbs = ["at-exit-log", "at-exit-unload", "at-exit-log", load["a"], "call=set_callback"]
    result = run(host, *verbs, env=NOTHING)
    assert result.stdout.splitlines() == ["callback of a"]
    assert result.stderr.count("Could not load") == 1


@linux_only
def test_unloading_waits_for_a_callback_on_another_thread(host, load):
    assert lines(host, load["a"], "race", env=NOTHING) == ["callback of a"]


@with_back_end
@pytest.mark.parametrize("successor", ["a", "b"])
def test_a_twin_ends_with_its_plug_in(host, load, successor):
    first = [load["a"], "call=register_twin", "call=launch", "unload"]
    said = lines(host, "count", *first, load[successor], "call=launch", env=CPU)
    assert said == ["count 0", "twin of a", "launch 0", f"launch {NO_KERNEL_IMAGE}"]


@with_back_end
def test_an_errors_name_outlives_a_plug_in_that_has_the_same_stub(host, load):
    said = lines(host, load["a"], "keep-name", "unload", "say-name", env=CPU)
    assert said == ["cudaErrorInvalidValue"]


@with_back_end
@pytest.mark.parametrize("step", [-1, 1])
def test_a_plug_in_of_another_cuda_major_is_told_both(host, tmp_path, step):
    ours = int(listing("cudart")["version"].split(".")[0])
    release = f"{ours + step}.0"
    texts = {
        "LIBRARY": "cudart",
        "FUNCTION": "cudaRuntimeGetVersion",
        "VERSION": release,
        "RELEASE": release,
    }
    switches = [f'-D{name}="{text}"' for name, text in texts.items()]
    plugin = link("other_major.c", tmp_path / "other.so", *SHARED, *switches, *stubs())
    result = run(host, f"load={native(plugin)}", "call=get_version", "count", env=CPU)
    theirs, count = result.stdout.splitlines()
    both = f"built for CUDA {ours}, and the caller for CUDA {ours + step}"
    assert (both in theirs, both in result.stderr, count) == (True, True, "count 0")
    assert "has no function" not in result.stderr


@with_back_end
@pytest.mark.parametrize("step", [-1, 1])
def test_the_drivers_stub_of_another_cuda_major_is_served(host, tmp_path, step):
    release = f"{int(listing('driver')['version'].split('.')[0]) + step}.0"
    texts = {
        "LIBRARY": "driver",
        "FUNCTION": "cuDriverGetVersion",
        "VERSION": release,
        "RELEASE": release,
    }
    switches = [f'-D{name}="{text}"' for name, text in texts.items()]
    plugin = link("other_major.c", tmp_path / "other.so", *SHARED, *switches, *stubs())
    assert lines(host, f"load={native(plugin)}", "call=get_version", env=CPU)[0].split() == ["0"]
