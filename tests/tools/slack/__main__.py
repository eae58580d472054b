"""A stateful local Slack for tests, with Web API and Socket Mode: `python3 tests/tools/slack`.

Prints its base URL on the first line; the Web API is under `/api`. A test acts as people and
causes faults through `/_control/` (see control.py). Anything sent to `/hook/NAME` is recorded,
which stands in for an alert receiver or a monitor. It ends when its standard input does.
"""

import sys
import threading

from server import Server


def main():
    server = Server()
    print(server.workspace.url, flush=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()


main()
