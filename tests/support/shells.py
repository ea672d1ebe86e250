"""Types Tab at a real bash or zsh."""

import shlex
from pathlib import Path

import pexpect
from support.tools import missing, require

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
# Ctrl-T prints the line as it stands, and clears it.
SHOW_THE_LINE = {
    "bash": r"""bind -x '"\C-t": printf "LINE:%s:END\n" "$READLINE_LINE"; READLINE_LINE='""",
    "zsh": r"""s() { printf "LINE:%s:END\n" "$BUFFER"; BUFFER= }; zle -N s; bindkey ^T s""",
}


class Shell:
    """A shell with its completion system, and none of the user's settings. Close it."""

    def __init__(self, name, folder, env, before_compinit=":"):
        if name == "bash":
            if not BASH_COMPLETION.exists():
                missing("bash-completion is not installed")
            options, start = ["--norc"], f". {shlex.quote(str(BASH_COMPLETION))}"
        else:
            options, start = ["-f"], f"{before_compinit}; autoload -U compinit; compinit -u -D"
        env = {**env, "TERM": "dumb", "INPUTRC": "/dev/null", "HISTFILE": "/dev/null"}
        self.child = pexpect.spawn(
            require(name), options, cwd=folder, env=env, encoding="utf-8", timeout=60
        )
        self.child.sendline(f"{start}; {SHOW_THE_LINE[name]}; PS1=ready$((6 * 7))")
        self.child.expect_exact("ready42")

    def completed(self, line):
        """The line after it is typed and followed by Tab."""
        self.child.send(f"{line}\t\x14")
        self.child.expect("LINE:(.*):END")
        return self.child.match[1].rstrip()

    def close(self):
        self.child.close(force=True)
