"""Types at a real lldb prompt."""

import json
import os
import re
import shlex
from functools import cache

import pexpect
from support.tools import ROOT, environment, missing

from lldb_helpers.base.errors import HelperError
from lldb_helpers.runner.lldb_search import find_lldb

PROMPT = "(lldb) "
_PROMPT_ON_A_NEW_LINE = [f"\n{PROMPT}", f"\n\r\x1b[K{PROMPT}"]  # lldb 22 clears the line first
_ESCAPES = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|[78])")


@cache
def lldb_path():
    try:
        return find_lldb(None)
    except HelperError as error:
        missing(str(error))


class Lldb:
    """Use it in a `with` block. The plugin is imported, unless `imports` is false."""

    def __init__(
        self, *arguments, cwd=None, env=None, imports=True, init_file=False, debugger=None
    ):
        variables = environment(TERM="dumb", **env or {})
        if "PYTHONPATH" not in (env or {}):
            del variables["PYTHONPATH"]
        options = ["--no-use-colors"] + ([] if init_file else ["-x"])
        self.child = pexpect.spawn(
            debugger or lldb_path(),
            [*options, *map(str, arguments)],
            cwd=cwd and str(cwd),
            env=variables,
            encoding="utf-8",
            codec_errors="replace",
            timeout=120,
            dimensions=(10_000, 1000),
            maxread=1 << 16,
        )
        self.child.delaybeforesend = None
        self._typed = 0
        self.child.expect_exact(PROMPT)
        self.startup = self.type("settings set auto-confirm true")
        if imports:
            self.ok(f"command script import {shlex.quote(str(ROOT / 'lldb_helpers'))}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.child.isalive():
            self.child.sendline("quit")
            self.child.expect([pexpect.EOF, pexpect.TIMEOUT], timeout=10)
        self.child.close(force=True)

    def _read_to_prompt(self, earlier, patience=120):
        """lldb redraws its prompt at odd times, so a line that we have it print marks the end."""
        for _ in range(120 // patience):
            self._typed += 1
            self.child.sendline(f"script print('end', {self._typed}, sep='#')")
            marker = f"end#{self._typed}\r\n"
            if self.child.expect_exact([marker, pexpect.TIMEOUT], patience) == 0:
                break
        else:
            raise TimeoutError(self.child.before)
        text = _ESCAPES.sub("", earlier + self.child.before).replace("\r", "")
        # What is typed ahead of a prompt is echoed in the middle of it.
        self.child.expect_exact(PROMPT)
        assert "Traceback (most recent call last)" not in text, text
        return re.sub(r"script print\('end'.*\n|end#\d+\n", "", text.replace(PROMPT, ""))

    def type(self, line):
        """What a command prints, without the echo of the command."""
        self.child.sendline(line)
        self.child.expect_exact(_PROMPT_ON_A_NEW_LINE)
        output = self._read_to_prompt(self.child.before + "\n")
        return output.replace(line + "\n", "") if line else output

    def ok(self, line):
        output = self.type(line)
        assert not re.search(r"^error:", output, re.M), output
        return output

    def resume(self, line="continue"):
        """For a command that runs the process: all that is printed up to its next stop or exit."""
        self.child.sendline(line)
        self.child.expect(r"Process \d+ (stopped|exited with status)")
        # Just after a stop, a line may still go to the process, so it may need typing again.
        return self._read_to_prompt(self.child.before + self.child.after, patience=2)

    def launch(self, *command):
        self.ok(f"target create {shlex.quote(str(command[0]))}")
        return self.resume(f"process launch -- {shlex.join(map(str, command[1:]))}")

    def load_core(self, core, executable):
        return self.ok(f"target create --core {shlex.quote(str(core))} {os.fspath(executable)}")

    def report(self, folder):
        """The JSON of `crash-explain`."""
        path = folder / "explained.json"
        self.ok(f"crash-explain --json {shlex.quote(str(path))}")
        return json.loads(path.read_text())
