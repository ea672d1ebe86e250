"""The subcommands, each with its summary. A new one is listed here, and nowhere else."""

SUBCOMMANDS = {
    "run": "run a command, and explain it if it crashes",
    "core": "explain a core dump",
    "attach": "say whether a running compiler is stuck or only slow",
    "bisect": "find the pass that makes a compile fail",
    "blame": "find the line of the compiler that wrote a bad instruction",
    "triage": "group many cores and reports by bug",
    "reduce": "shrink a bundle's module or source while it still fails",
    "doctor": "check that everything needed is installed and works",
    "completion": "print the script for Tab completion in bash or zsh",
}
