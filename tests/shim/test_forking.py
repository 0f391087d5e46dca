"""A fork on one thread while another is inside gpushim."""

from harness import CUDART, CUDNN, fake, linux_only, native_only, unsanitized
from linking import NOTHING, lines, link, stubs

pytestmark = [linux_only, native_only, unsanitized]


def test_a_child_forked_while_a_library_is_being_mapped_can_open_another(tmp_path):
    marker = tmp_path / "mapping"
    auditor = fake(tmp_path, ("slow.so",), source="slow_mapping.c", MARKER=f'"{marker}"')
    fake(tmp_path, CUDART)
    cudnn = fake(tmp_path, CUDNN)
    host = link("forking.c", tmp_path / "host", *stubs())
    variables = NOTHING | {"GPUSHIM_PATH": tmp_path, "LD_AUDIT": auditor}
    assert lines(host, marker, cudnn, env=variables) == ["the child's status is 0"]
