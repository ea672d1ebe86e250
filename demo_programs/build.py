"""Builds the real LLVM programs that the tests debug, and leaves them under build/."""

import argparse
import sys
from pathlib import Path

from recipe import compilers, programs
from recipe.steps import BuildError, build, say
from recipe.toolchain import Toolchain

DESTINATION = Path(__file__).resolve().parents[1] / "build"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "goal",
        choices=["programs", "compilers"],
        help="programs: the demos, on the shared LLVM; compilers: the debug and static builds too",
    )
    goal = parser.parse_args().goal
    try:
        tools = Toolchain()
        goals = programs.goals(tools)
        if goal == "compilers":
            goals.update(compilers.goals(tools))
        build(goals, DESTINATION)
    except (BuildError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("Interrupted; run it again to resume.")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
