"""Many threads calling the CPU back end at once."""

from measure import Setup, output, report


def against_one_thread(setup: Setup) -> None:
    variables = {"GPUSHIM_FALLBACK": "cpu", "GPUSHIM_POLICY": "override", "GPUSHIM_LOG": "off"}
    for line in output([setup.build / "tools/bench/bench-callers"], variables).splitlines():
        name, *times = line.split("\t")
        together, in_series = map(float, times)
        detail = f"{1000 * together:.0f} ms against {1000 * in_series:.0f}"
        report(f"{name}, CPU time of 16 callers / 1", together / in_series, "x", detail, most=2)
