"""Prints the script with which a shell completes the arguments of lldb-helpers.

install.sh sets this up by itself. Otherwise, save the script where the shell looks for it:

  lldb-helpers completion bash > ~/.local/share/bash-completion/completions/lldb-helpers
  lldb-helpers completion zsh > ~/.zfunc/_lldb-helpers    # a folder that is in $fpath
"""

from __future__ import annotations

import argparse
import sys

from lldb_helpers.cli.arguments import COMMAND_METAVAR
from lldb_helpers.cli.output import print_text
from lldb_helpers.cli.parser import make_parser
from lldb_helpers.cli.subcommands import SUBCOMMANDS

# shtab lets us add only a source of words to bash's script. It quotes them as file names if the
# function's name has `_file` in it.
_BASH_PREAMBLE = """\
_lldb_helpers_program_or_file() {
  if [[ ${COMP_WORDS[COMP_CWORD-1]} == -- ]]; then
    compgen -c -- "$1"
  else
    compgen -f -- "$1"
  fi
}
"""
# zsh runs the whole script at each Tab, so this can hand the words after `--` to their command.
_ZSH_PREAMBLE = """\
if [[ -n ${words[(r)run|bisect|blame]} ]] && (( ${words[(i)--]} < CURRENT )); then
  (( CURRENT -= ${words[(i)--]} ))
  shift ${words[(i)--]} words
  _normal
  return
fi
"""
_PREAMBLES = {"bash": _BASH_PREAMBLE, "zsh": _ZSH_PREAMBLE}

# Faults in the scripts that shtab writes, each with its correction.
_CORRECTIONS = {
    # In zsh, an argument that may be repeated completes only once.
    '"(*):': '"*:',
    # In bash, Debian 12's shtab 1.5.5 offers only the first of the choices or subcommands,
    '_var="${current_action}_choices"\n': "_var=\"${current_action}_choices[*]\" IFS=$'\\n'\n",
    # and it overwrites the user's variable `prefix`.
    "\n  prefix=_shtab": "\n  local prefix=_shtab",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `completion`."""
    parser.add_argument("shell", choices=list(_PREAMBLES), help="the shell that is to read it")


def _mark_for_shtab(parser: argparse.ArgumentParser) -> None:
    """Say what completes each argument of `parser` and its subcommands, going by the metavar."""
    import shtab

    completers = {
        "FILE": shtab.FILE,
        "CORE": shtab.FILE,
        "PATH": shtab.FILE,
        "DIR": shtab.DIRECTORY,
        "BUNDLE_DIR": shtab.FILE,  # or clang's crash script
        COMMAND_METAVAR: {"bash": "_lldb_helpers_program_or_file", "zsh": "_files"},
    }
    for action in parser._actions:
        if action.metavar in completers:
            action.complete = completers[action.metavar]  # type: ignore[attr-defined]
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                subparser.description = SUBCOMMANDS[name]  # zsh shows this beside the name
                _mark_for_shtab(subparser)


def main(args: argparse.Namespace) -> int:
    """Print the script, and return the exit status."""
    import shtab  # not at the top, since --help must work without it

    parser = make_parser(*SUBCOMMANDS)
    _mark_for_shtab(parser)
    script = shtab.complete(parser, args.shell, preamble=_PREAMBLES[args.shell])
    for fault, correction in _CORRECTIONS.items():
        script = script.replace(fault, correction)
    print_text(f"{script}\n", sys.stdout)
    return 0
