"""A real Gitea with one repository, `alice/app`, which anyone on this machine may read."""

import base64
import json
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import sys
import urllib.request

from stage import free_port, wait_for

SETTINGS = """\
APP_NAME = the-loop demo
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[service]
DISABLE_REGISTRATION = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[oauth2]
ENABLED = false
[log]
LEVEL = Warn
"""
BOT = "loop-bot"


class Gitea:
    def __init__(self, program, folder):
        port = free_port()
        self.origin, self.password = f"http://127.0.0.1:{port}", secrets.token_hex(6)
        self.url = f"{self.origin}/alice/app"
        self.start(program, folder, port)
        self.request("alice", "/user/repos", {"name": "app", "auto_init": True})
        for login in (BOT, "ci"):
            account = {"username": login, "email": f"{login}@example.com"}
            account |= {"password": self.password, "must_change_password": False}
            self.request("alice", "/admin/users", account)
            self.call("alice", f"/collaborators/{login}", {"permission": "write"}, "PUT")
        wanted = {"name": "the-loop", "scopes": ["write:repository", "write:issue", "read:user"]}
        self.token = self.request(BOT, f"/users/{BOT}/tokens", wanted)["sha1"]

    def start(self, program, folder, port):
        folder.mkdir(mode=0o700)
        settings, log = folder / "app.ini", folder / "log"
        settings.write_text(SETTINGS.format(port=port))
        how = {"cwd": folder, "env": {"HOME": str(folder), "PATH": "/usr/local/bin:/usr/bin:/bin"}}
        if os.getuid() == 0:  # Gitea refuses root, and root's folders are closed to all others.
            nobody, program = pwd.getpwnam("nobody"), shutil.copy(program, folder)
            folder.parent.chmod(0o711)
            for path in (folder, settings):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        gitea = [program, "-w", folder, "-c", settings]

        def is_listening():
            if server.poll() is not None:
                sys.exit(f"demo: Gitea did not start:\n{log.read_text()}")
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        with log.open("w") as output:
            how |= {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            server = subprocess.Popen([*gitea, "web"], start_new_session=True, **how)
            wait_for("Gitea", is_listening)
            # Every user can read a command line, so that password is replaced at once.
            first = secrets.token_hex(8)
            create = "admin user create --admin --username alice --email alice@example.com"
            create += f" --must-change-password=false --password {first}"
            subprocess.run(gitea + create.split(), check=True, **how)
        change = {"login_name": "alice", "password": self.password}
        self.request("alice", "/admin/users/alice", change, "PATCH", first)

    def request(self, login, path, body=None, method=None, password=None):
        basic = base64.b64encode(f"{login}:{password or self.password}".encode()).decode()
        headers = {"Authorization": f"Basic {basic}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        asked = urllib.request.Request(f"{self.origin}/api/v1{path}", data, headers, method=method)
        with urllib.request.urlopen(asked) as got:
            text = got.read().decode()
            return json.loads(text) if text and "json" in got.headers["Content-Type"] else text

    def call(self, login, path, body=None, method=None):
        return self.request(login, f"/repos/alice/app{path}", body, method)

    def get(self, path):
        return self.call("alice", path)
