"""The back end's cuDNN in whole programs, and beside NVIDIA's own."""

import collections

import pytest
from harness import native_only, program, unsanitized, which
from linking import CPU, TOOLKIT, lines


@pytest.fixture
def tests():
    if not program("tests/cpu/cudnn-tests").exists():
        pytest.skip("the back end's cuDNN is not in this build")
    return program("tests/cpu/cudnn-tests")


@native_only
@unsanitized
def test_descriptor_checks_and_output_sizes_are_those_of_nvidias_library(tests):
    version = which("cudnn", env=TOOLKIT)["cudnn"]["version"]
    if not (version or "").startswith("9."):
        pytest.skip("cuDNN 9's library is not beside the headers")
    ours = lines(tests, "interview", env=CPU)
    theirs = lines(tests, "interview", env=TOOLKIT | {"CUDA_VISIBLE_DEVICES": "-1"})
    # The questions depend on the answers, so only the first difference means anything.
    for number, (mine, real) in enumerate(zip(ours, theirs, strict=False)):
        assert mine == real, "\n".join(ours[max(number - 8, 0) : number])
    assert len(ours) == len(theirs)
    statuses = collections.Counter(line.partition("-> ")[2].partition(":")[0] for line in ours)
    assert min(statuses["0"], statuses["2000"], statuses["3000"]) > 100


def test_a_convolution_works_after_onednns_destructors(tests):
    assert lines(tests, "A convolution still works*", env=CPU)[-1] == "at exit: 40"


@pytest.mark.usefixtures("tests")
def test_the_example_network_learns():
    first, *_, last, verdict = lines(program("examples/shapes"), env=CPU)
    assert int(first.split()[4]) < 320 < 627 < int(last.split()[4])
    assert verdict == "The network tells the shapes apart."
