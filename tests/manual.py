"""The docs' pages and their blocks of code, so that tests can use what readers will copy."""

import re
import subprocess

from harness import TESTS

ROOT = TESTS.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def follow(*steps, cwd, env, status=0):
    """Runs blocks of shell commands in one shell, which stops at the first that fails."""
    variables = {name: str(value) for name, value in env.items()}
    command = ["bash", "-ec", "".join(steps)]
    result = subprocess.run(
        command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=600, check=False
    )
    assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
    return result.stdout
