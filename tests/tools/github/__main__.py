"""A stateful local GitHub for tests and the demo: `python3 tests/tools/github`.

Prints its base URL on the first line. The product calls it with `--token`. A test acts as a
person with `Authorization: Bearer person:LOGIN` on the same REST routes, which skips faults,
limits and the request log, and steers the server through `/_control/` (see control.py).
"""

import argparse
import sys
import threading

from server import Server


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--token", default="local-github-token")
    parser.add_argument("--login", default="loop-bot", help="who the token belongs to")
    parser.add_argument("--repo", action="append", default=[], metavar="OWNER/NAME")
    parser.add_argument("--until-stdin-closes", action="store_true")
    args = parser.parse_args()

    server = Server(args.token, args.login)
    for name in args.repo:
        server.site.add_repo(name)
    print(server.site.url, flush=True)
    if args.until_stdin_closes:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sys.stdin.read()
    else:
        server.serve_forever()


main()
