"""A first call that comes when the process has no descriptor or no memory to spare."""

import pytest
from harness import DRIVER, fake, linux_only, native_only, run, unsanitized, with_back_end
from linking import INCLUDES, NOTHING, file_of, lines, link, stubs

# A sanitizer's runtime needs descriptors and address space of its own, and so does QEMU.
pytestmark = [linux_only, native_only, unsanitized]
ON_CPU, ON_GPU, NO_DEVICE = "count 0 1", "count 0 4", "count 100 0"
NO_DESCRIPTOR, NO_MEMORY = "Too many open files", "Cannot allocate memory"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return link("deciding.c", tmp_path_factory.mktemp("host") / "host", *stubs("cudart", "cublas"))


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    fake(folder, DRIVER, source="driver.c", VERSION=99000, STATUS=0)
    fake(folder, file_of("cudart"), 4, source="cudart.c", links=INCLUDES)
    fake(folder, file_of("cublas"), source="cublas.c", links=INCLUDES)
    return NOTHING | {"GPUSHIM_PATH": folder}


@pytest.mark.parametrize("fallback", ["no-device", "cpu", "abort"])
def test_no_descriptor_is_named_and_the_next_call_has_the_gpu(host, gpu, fallback):
    verbs = ["no-descriptors", "count", "explain", "usable", "descriptors", "count", "usable"]
    result = run(host, *verbs, env=gpu | {"GPUSHIM_FALLBACK": fallback})
    first, explained, why, *later = result.stdout.splitlines()
    assert (first, later) == (NO_DEVICE, [ON_GPU, "usable"])
    assert all(NO_DESCRIPTOR in text for text in (explained, why, result.stderr))
    assert "permission denied" not in result.stdout + result.stderr


def test_no_descriptor_is_named_to_a_host_that_opens_libraries_itself(host, gpu):
    first, second = lines(
        host, "no-descriptors", "open=cudart", "descriptors", "open=cudart", env=gpu
    )
    assert (NO_DESCRIPTOR in first, second) == (True, "opened")


@with_back_end
@pytest.mark.parametrize(
    ("short", "relief", "cause"),
    [("no-descriptors", "descriptors", NO_DESCRIPTOR), ("spare-mebibytes=1", "memory", NO_MEMORY)],
)
def test_the_back_end_is_tried_again(host, short, relief, cause):
    result = run(host, short, "choose-cpu", "count", relief, "count", env=NOTHING)
    assert result.stdout.splitlines() == [NO_DEVICE, ON_CPU]
    assert cause in result.stderr


def test_no_memory_for_a_library_is_named_and_no_other_copy_takes_its_place(host, tmp_path):
    best = fake(tmp_path / "best", file_of("cudart"), BALLAST=256)
    other = fake(tmp_path / "other", file_of("cudart"))
    verbs = ["spare-mebibytes=32", "explain", "memory", "count"]
    result = run(host, *verbs, env=NOTHING | {"GPUSHIM_PATH": f"{best.parent}:{other.parent}"})
    assert NO_MEMORY in result.stdout.splitlines()[0]
    (opened,) = [line for line in result.stderr.splitlines() if "Successfully opened" in line]
    assert str(best) in opened


def test_no_memory_for_the_driver_does_not_choose_the_cpu(host, gpu, tmp_path):
    source = tmp_path / "large.c"
    source.write_text("char ballast[256 << 20];")
    large = fake(tmp_path, DRIVER, source="driver.c", links=[source], VERSION=99000, STATUS=0)
    variables = gpu | {"GPUSHIM_DRIVER_PATH": large, "GPUSHIM_FALLBACK": "cpu"}
    said = lines(host, "spare-mebibytes=128", "count", "memory", "count", env=variables)
    assert said == [NO_DEVICE, ON_GPU]
