"""The state of one workspace with one app."""

import math
import re
import threading
import time
import uuid
from collections import defaultdict

from sockets import Hub

BOT_USER, BOT_ID, TEAM = "UBOT00001", "BBOT00001", "T00000001"
SCOPES = """app_mentions:read channels:history channels:read chat:write commands groups:history
groups:read im:history mpim:history reactions:write"""


class Workspace:
    def __init__(self, url):
        self.url = url
        self.lock = threading.RLock()
        self.hub = Hub(self.lock)
        self.tokens = {"xoxb-local": "bot", "xapp-local": "app"}
        self.scopes = SCOPES.split()
        self.channels = {
            "C0RANDOM1": {"name": "random", "is_member": False},
            "C0OTHER01": {"name": "other", "is_member": True},
            "C0LOOP001": {"name": "loop", "is_member": True},
            "C0SECRET1": {"name": "secret", "is_member": True, "is_private": True},
        }
        self.messages = []
        self.whispers = []
        self.hooks = defaultdict(list)
        # A command's `response_url` takes only so many.
        self.answers_left = defaultdict(lambda: math.inf)
        self.calls = []
        self.faults = {}
        self.answers_to_lose = []
        self.post_interval = 1.0
        self.page_size = 999
        self.busy_until = defaultdict(float)
        self.last_micros = 0

    def next_ts(self):
        self.last_micros = max(self.last_micros + 1, time.time_ns() // 1000)
        return f"{self.last_micros // 10**6}.{self.last_micros % 10**6:06}"

    def find(self, channel, ts):
        return next((m for m in self.messages if (m["channel"], m["ts"]) == (channel, ts)), None)

    def add(self, channel, thread_ts="", **fields):
        """Posts a message. A reply to one that is gone lands at the top level."""
        message = {"type": "message", "channel": channel, "ts": self.next_ts(), **fields}
        if root := self.find(channel, thread_ts):
            message["thread_ts"] = root.setdefault("thread_ts", root["ts"])
            message["parent_user_id"] = root["user"]
            root["latest_reply"] = message["ts"]
            root["reply_count"] = root.get("reply_count", 0) + 1
        self.messages.append(message)
        # A mention's event may come first, and does not say that a file was shared.
        if f"<@{BOT_USER}>" in message["text"] and not channel.startswith("D"):
            mention = {name: value for name, value in message.items() if name != "subtype"}
            self.emit({**mention, "type": "app_mention"})
        self.emit(message)
        return message

    def remove(self, message):
        self.messages.remove(message)
        self.emit_change(message, "message_deleted", deleted_ts=message["ts"])

    def emit_change(self, changed, subtype, **fields):
        event = {"type": "message", "subtype": subtype, "hidden": True, "ts": self.next_ts()}
        self.emit({**event, "channel": changed["channel"], **fields})

    def emit(self, event):
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": f"Ev{uuid.uuid4().hex[:10].upper()}",
            "event_time": int(time.time()),
            "event": {**event, "event_ts": event["ts"], "channel_type": "channel"},
            "authorizations": [{"team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
        }
        self.hub.offer("events_api", payload)


def mentions(message):
    """Whom a message notifies. Text that is not `verbatim` has its bare @names linked."""
    texts = [{"text": message["text"], "verbatim": True}]
    for block in message.get("blocks", []):
        parts = [block.get("text", {}), *block.get("elements", [])]
        texts += [part for part in parts if part.get("type") == "mrkdwn"]
    found = []
    for text in texts:
        found += re.findall(r"<([!@][^>|]+)", text["text"])
        if not text.get("verbatim"):
            found += re.findall(r"@(?:channel|here|everyone)\b", text["text"])
    return found
