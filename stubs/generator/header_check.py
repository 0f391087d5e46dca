"""Writes the header that stops a host from compiling with another major release than its stub's.

Build systems put that header ahead of each source file. It cannot include NVIDIA's headers to read
their version, because the source may have macros to define first. So it makes a macro of one
function that NVIDIA's header declares after its version. The macro expands to the function's own
name, and to an error as well if the version is another.
"""

from dataclasses import dataclass

from description import Description
from emit import BANNER
from headers import Interface


@dataclass(frozen=True)
class VersionMacro:
    name: str
    # A function that every release declares after the macro, and that few programs use.
    function: str
    # Defined only once NVIDIA's header has been read. A host may have a CUDA_VERSION of its own.
    guard: str
    # Whether 13.2 is written 13020. Otherwise the macro is the major alone.
    is_packed: bool = False


RUNTIME = VersionMacro("CUDART_VERSION", "cudaDeviceGetByPCIBusId", "__CUDA_RUNTIME_API_H__", True)
DRIVER = VersionMacro("CUDA_VERSION", "cuDeviceGetByPCIBusId", "__cuda_cuda_h__", True)

HELPERS = """
#ifndef GPUSHIM_CHECK_SELECT
#define GPUSHIM_CHECK_SECOND(first, second, ...) second
/* PASS if `probe` is a macro for "~, GPUSHIM_CHECK_PASS", and otherwise `fail`. */
#define GPUSHIM_CHECK_SELECT(probe, fail) GPUSHIM_CHECK_SECOND(probe, fail, ~)
#define GPUSHIM_CHECK_PASS(found)
#define GPUSHIM_CHECK_PRAGMA(words) _Pragma(#words)
#define GPUSHIM_CHECK_ERROR(...) GPUSHIM_CHECK_PRAGMA(GCC error #__VA_ARGS__)
#endif
"""


def version_macros(library: Description) -> list[VersionMacro]:
    if library.serves_every_release:
        return []
    if library.version:
        major = library.version.split()[0]
        return [VersionMacro(major, library.after_version, major)]
    # The others that are numbered as the toolkit is have no such macro in their own headers.
    return [RUNTIME] if library.name == "cudart" else [RUNTIME, DRIVER]


def check(library: Description, interface: Interface, macro: VersionMacro) -> str:
    major = int(interface.version.split(".")[0])
    values = [major * 1000 + minor * 10 for minor in range(100)] if macro.is_packed else [major]
    own = f"GPUSHIM_CHECK_{macro.name}"
    # The macro's own name is its value in a host that declares the function itself.
    accepted = "\n".join(
        f"#define {own}_IS_{value} ~, GPUSHIM_CHECK_PASS" for value in [*values, macro.name]
    )
    release = f"{library.name if library.version else 'CUDA'} {major}"
    message = (
        f"gpushim: the {library.name} stub was built for {release}, but this file is compiled with"
        f" the headers of another major release ({macro.name} is found). Put the headers of"
        f" {release} first on the include path, or build gpushim with these ones."
    )
    return f"""
#ifndef {own}
{accepted}
#define {own}_FAIL(found) GPUSHIM_CHECK_ERROR({message})
#define {own}_VALUE(found) GPUSHIM_CHECK_SELECT({own}_IS_##found, {own}_FAIL)(found)
#define {own}(version) {own}_VALUE(version)
#if defined({macro.guard})
{own}({macro.name})
#elif !defined({macro.function})
#define {macro.function} {own}({macro.name}) {macro.function}
#endif
#endif
"""


def header(library: Description, interface: Interface) -> str:
    checks = "".join(check(library, interface, macro) for macro in version_macros(library))
    return f"""{BANNER}/* Stops a build whose headers the {library.name} stub does not serve. */
#if defined(__GNUC__) && !defined(GPUSHIM_NO_HEADER_CHECK)
#if __INCLUDE_LEVEL__ > 0
#pragma GCC system_header
#endif
{HELPERS}{checks}
#endif
"""
