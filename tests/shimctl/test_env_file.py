"""--env reads a line as its shell would, or refuses it by number. sh's own answers are bash's."""

import re
import shutil
import subprocess

import pytest
from harness import doctor, shimctl

# doctor shows this variable's value as it is, on either system.
NAME = "CUDA_VISIBLE_DEVICES"
BASH = shutil.which("bash")
needs_bash = pytest.mark.skipif(not BASH, reason="bash gives the expected values")
SESSION = "SHLVL=1\n_=/usr/bin/env\n"
WINDOWS_SESSION = "ALLUSERSPROFILE=C:\\ProgramData\nComSpec=C:\\Windows\\system32\\cmd.exe\n"


class Reader:
    """In the texts, a lone V stands for NAME."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "saved.txt"

    def options(self, content, system):
        self.file.write_bytes(content if isinstance(content, bytes) else spelled(content).encode())
        return ["--root", self.folder, "--os", system, "--env", self.file]

    def value(self, content, system="linux"):
        facts = doctor(*self.options(content, system), status=1)["facts"]
        return {fact["label"]: fact["value"] for fact in facts}.get(NAME)

    def refusal(self, content, system="linux"):
        result = shimctl("which", *self.options(content, system), status=2)
        assert result.stdout == ""
        return result.stderr


def spelled(text):
    return re.sub(r"\bV\b", NAME, text)


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


def output(shell, script, **variables):
    return subprocess.run(
        [shell, "-c", script], env=variables, capture_output=True, check=True, timeout=60
    ).stdout


@needs_bash
@pytest.mark.parametrize(
    "script",
    [
        "export V=/a\nexport V=/x:$V",
        "export V=/x:$V",
        "export V=/usr/local/cuda/lib64${V:+:${V}}",
        "export V=/a\nexport V=/usr/local/cuda/lib64\\\n${V:+:${V}}",
        'export V="${V:+$V:}/x${A-"/b c"}${A:+$UNSET}"',
        "export A=\nexport V=${A:-/d}:${A-/e}:${A+/f}",
        "export V=/x # the toolkit's",
        "# CUDA\nV=/x#y\t# a comment",
        "#!/bin/sh\nset -eu\nA=/opt B=$A/cuda\nV=$B/lib",
        "export A=/old\nexport A=/new V=$A",
        "V=/x; export V",
        "export HOME=/home/me\nexport V=~/a:~/b:/c~:'~'",
        "export V='$A #'\"\\$ \\q\\\"\"\\ \\#$'\\t\\101\\x42'",
        'export "V=/my cuda"',
        "export V=/a\nV+=:/b",
        "export V=/a\nunset V",
        "export V=/a A='one\nV=/wrong\n'",
        "export V=/a\nold() {\n  export V=/wrong\n}",
        "export A='f ()'\nexport V=/a",
    ],
)
def test_a_script_gives_what_bash_gives(reader, script):
    printed = output(BASH, f"set -a\n{spelled(script)}\nprintenv {NAME} || true").decode()
    assert reader.value(script) == (printed[:-1] if printed else None)


@pytest.mark.parametrize(
    ("shell", "command"),
    [
        ("bash", "env"),
        ("bash", "env -0"),
        ("bash", "export -p"),
        ("bash", "declare -p"),
        ("bash", "set"),
        ("dash", "env"),
        ("dash", "export -p"),
        ("dash", "set"),
        ("zsh", "export -p"),
    ],
)
def test_what_a_shell_prints_is_read_back(reader, shell, command):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    value = "~/a b:$ORIGIN/'c'\\d \"e\" `f` #é ()"
    others = {
        "A": "f ()",
        "Z": "f ()",
        "NOTE": "one\ntwo 'three",
        "PS1": "\\u $ ",
        "LANG": "C.UTF-8",
    }
    function = spelled("f() { export V=/wrong; }; ") + "export -f f; " * (shell == "bash")
    saved = output(shutil.which(shell), f"{function}{command}; true", **others, **{NAME: value})
    assert reader.value(saved) == value


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("A=f ()\nV=/a\n", "/a"),
        ("A=f ()\nV=/a\n" + SESSION, "/a"),
        ("PS1=\\u@\\h $ \nLESSOPEN=| lesspipe %s\nV=/my cuda\n", "/my cuda"),
        ("(base) me@box:~$ env\nV=$A #1\n" + SESSION + "(base) me@box:~$ \n", "$A #1"),
        ("HOSTNAME=3f2a\nV='0'\nHOME=/root\n", "'0'"),
        ("V=/a\nNOTE=one\n  two\n" + SESSION, "/a"),
        ("    V=/a  \n    SHLVL=1  \n", "/a"),
        (SESSION + "V=/a\nexport V=/x:$V\n", "/x:/a"),
        ("V = '/my cuda'\r", "/my cuda"),
        ("V=/a\0A=one\nV=/wrong\0", "/a"),
        ("declare -- V=/a\n", None),
    ],
)
def test_listings_as_people_paste_them(reader, content, value):
    assert reader.value(content) == value


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("C:\\>set\n=C:=C:\\\n" + WINDOWS_SESSION + "My IDE=x\nV=C:\\$a #1\n\nC:\\>", "C:\\$a #1"),
        ('@echo off\nrem CUDA\nset V=C:\\a\nSET "V=C:\\b & c;%V%"', "C:\\b & c;C:\\a"),
        ("set V=%ProgramFiles%\\a", "C:\\Program Files\\a"),
        ("set V=a\nset V=", None),
        ('$env:V = "C:\\a"\n$Env:V = "C:\\b;$env:V" # CUDA', "C:\\b;C:\\a"),
        ("$env:A = 'it''s $x'; $env:V = 0\n$env:V += ';' + ${env:a} + \"`$\"", "0;it's $x$"),
        ("$env:V = 'a'\n$env:V = $null", None),
    ],
)
def test_cmd_and_powershell(reader, content, value):
    assert reader.value(content, "windows") == value


# As PowerShell prints it in a narrow window.
TABLE = """
Name                           Value
----                           -----
LS_COLORS                      rs=0:di=01;34:ln=01;36:mh=00:
                               pi=40;33:so=01;35
Path                           C:\\Program Files\\NVIDIA GPU Co
                               mputing Toolkit\\bin
"""


@pytest.mark.parametrize(
    ("system", "content", "line", "reason"),
    [
        ("linux", "export A=1\n\nexport V=$HOME/cuda", 3, "HOME, which no earlier line sets"),
        ("linux", "export V=~/cuda", 1, "HOME"),
        ("linux", "export V=~me/cuda", 1, "in full"),
        ("linux", "export A='1\n2'\r\nexport V=$(pwd)", 3, "nothing is run"),
        ("linux", "export V=/a\nsource /opt/cuda.sh", 2, "'source' is a command"),
        ("linux", "export V=/a && true", 1, "& is not in quotes"),
        ("linux", "export V=${A%/*}", 1, "only ${A}"),
        ("linux", "export A=1 V=$\\\nA", 1, "join the two lines"),
        ("linux", "export V=/{a,b}", 1, "shells differ"),
        ("linux", "export V=/my cuda", 1, "needs quotes"),
        ("linux", "export V='/a\nexport A=1", 1, "never closed"),
        ("linux", "set V=/a", 1, "assigns nothing"),
        ("linux", "f () \n{\nV=/a", 1, "no line ends"),
        ("linux", "A=1\nV=/x:$V", 2, "whether its $"),
        ("linux", "V=/x # CUDA", 1, "whether its #"),
        ("linux", "V=/x A=1", 1, "whether its ="),
        ("linux", "A=1\nmodule load cuda", 2, "not NAME=value"),
        ("linux", SESSION + "V=/usr/local/cu\nda/lib64", 4, "wrapped"),
        ("linux", SESSION + "V=/a\nNOTE=one\nV=/wrong", 5, "within another value"),
        ("linux", "export A=12345678\n" + "A=$A$A\n" * 40, 22, "limit of 16 MiB"),
        ("linux", "export V=" + "${A:-" * 9999, 1, "limit of 16"),
        ("windows", TABLE, 2, "PowerShell's table"),
        ("windows", "\nName  : A\nValue : b=\n        c=d", 2, "PowerShell's table"),
        ("windows", WINDOWS_SESSION + "Path=C:\\Program Fi\nles\\bin", 4, "wrapped"),
        ("windows", "set V=%CUDA_PATH%\\bin", 1, "no earlier line"),
        ("windows", "set V=a & echo", 1, "acts on its &"),
        ("windows", "set V = a", 1, "no space"),
        ("windows", "$env:V = C:\\a", 1, "put it in quotes"),
        ("windows", '$env:V = "$HOME\\a"', 1, "only $env:NAME"),
        ("windows", "export V=C:\\cuda", 1, "backslashes"),
    ],
    ids=lambda part: str(part)[:30],
)
def test_what_is_not_certain_is_refused_by_line(reader, system, content, line, reason):
    said = reader.refusal(content, system)
    assert f"saved.txt: line {line}, " in said
    assert reason in said
