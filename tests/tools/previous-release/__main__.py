"""Release 21.0.0 at work, for the upgrade tests: `python3 tests/tools/previous-release VERB`.

capture PROGRAMS   plays the scenario with that release's debug binaries, in a scratch folder,
                   and writes what they leave to tests/samples/release-21
play               plays it with the programs that a test has started
restore            puts the sample in a test's world, as if it had been played there a moment ago

`play` and `restore` run in the environment of the test's world.
"""

import argparse
import os
from pathlib import Path

import sample
import scenario
import scratch
from world import World


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("capture").add_argument("programs", type=Path)
    for name in ("play", "restore"):
        verbs.add_parser(name).add_argument("github", metavar="GITHUB_URL")
    args = parser.parse_args()

    if args.verb == "capture":
        with scratch.started(args.programs.resolve()) as world:
            scenario.play(world)
            world.cli("stop")
            sample.write(world)
    else:
        act = scenario.play if args.verb == "play" else sample.restore
        act(World(Path.cwd(), args.github, os.environ))


main()
