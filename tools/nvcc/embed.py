"""Writes the definitions for embedded.hpp: embed.py OUTPUT FUNCTION=FILE..."""

import sys
from pathlib import Path


def definition(function: str, content: bytes) -> str:
    escaped = "".join(f"\\{byte:o}" for byte in content)
    return (
        f"std::string_view gpushim::nvcc::{function}() {{\n"
        f'  alignas(16) static const char bytes[] = "{escaped}";\n'
        "  return {bytes, sizeof bytes - 1};\n"
        "}\n"
    )


def main() -> None:
    pairs = [argument.split("=", 1) for argument in sys.argv[2:]]
    definitions = [definition(function, Path(file).read_bytes()) for function, file in pairs]
    header = '#include "tools/nvcc/embedded.hpp"\n'
    Path(sys.argv[1]).write_text("\n".join([header, *definitions]), encoding="ascii")


if __name__ == "__main__":
    main()
