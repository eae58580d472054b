"""The Web API: tokens, scopes, limits and paging."""

import json
import math
import time
import uuid

from workspace import BOT_ID, BOT_USER, TEAM

SCOPE_OF = {
    "apps.connections.open": None,
    "auth.test": None,
    "chat.delete": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    # These two need the history scope of their kind of conversation, and take a bot's token.
    "conversations.history": None,
    "conversations.replies": None,
    "conversations.info": "channels:read",
    "conversations.list": "channels:read",
    "reactions.add": "reactions:write",
}
HISTORY_SCOPE_OF = {
    "public_channel": "channels:history",
    "private_channel": "groups:history",
    "im": "im:history",
}
POST_BURST = 5
LONGEST_TEXT = 40_000
# Not documented: users report refusals from about here.
LONGEST_BLOCKS = 13_000


class Refusal(Exception):
    def __init__(self, error, retry_after=0):
        self.error, self.retry_after = error, retry_after


def require(condition, error):
    if not condition:
        raise Refusal(error)


def is_set(flag):
    return str(flag).lower() in ("1", "true")


def checked_blocks(blocks):
    blocks = json.loads(blocks) if isinstance(blocks, str) else blocks
    ids = [block.setdefault("block_id", uuid.uuid4().hex[:5]) for block in blocks]
    fits = [len(blocks) <= 50, len(set(ids)) == len(ids), *(len(id) <= 255 for id in ids)]
    for block in blocks:
        require(block["type"] in ("section", "context", "actions", "rich_text"), "invalid_blocks")
        for part in [block["text"]] if block["type"] == "section" else block["elements"]:
            if part["type"] == "button":
                fits += [0 < len(part["text"]["text"]) <= 75, 0 < len(part["value"]) <= 2000]
            elif part["type"] == "static_select":
                fits.append(0 < len(part["options"]) <= 100)
            elif part["type"] == "rich_text_preformatted":
                fits += [bool(piece["text"]) for piece in part["elements"]]
            else:
                fits.append(0 < len(part["text"]) <= 3000)
    require(all(fits), "invalid_blocks")
    require(len(json.dumps(blocks, ensure_ascii=False)) <= LONGEST_BLOCKS, "msg_blocks_too_long")
    return blocks


def kind_of(channel):
    if channel.get("is_im"):
        return "im"
    return "private_channel" if channel.get("is_private") else "public_channel"


def in_history(message):
    return {name: value for name, value in message.items() if name != "channel"}


class Methods:
    def __init__(self, workspace):
        self.workspace = workspace

    def call(self, method, token, arguments):
        workspace = self.workspace
        require(method in SCOPE_OF, "unknown_method")
        require(token, "not_authed")
        require(token in workspace.tokens, "invalid_auth")
        needs_app_token = method == "apps.connections.open"
        require((workspace.tokens[token] == "app") == needs_app_token, "not_allowed_token_type")
        require(SCOPE_OF[method] in [None, *workspace.scopes], "missing_scope")
        if error := workspace.faults.get(method):
            raise Refusal(error, retry_after=2 if error == "ratelimited" else 0)
        return getattr(self, method.replace(".", "_"))(**arguments)

    def apps_connections_open(self, **_):
        ticket = uuid.uuid4().hex
        self.workspace.hub.tickets.add(ticket)
        return {"url": f"{self.workspace.url.replace('http', 'ws')}/link/?ticket={ticket}"}

    def auth_test(self, **_):
        bot = {"user": "the-loop", "user_id": BOT_USER, "bot_id": BOT_ID}
        return {"url": "https://example.slack.com/", "team": "Example", "team_id": TEAM, **bot}

    def chat_postMessage(self, channel="", text="", blocks=None, thread_ts="", **_):
        if channel.startswith("U"):
            channel = f"D{channel[1:]}"
            self.workspace.channels.setdefault(channel, {"is_member": True, "is_im": True})
        self.enter(channel)
        require(text or blocks, "no_text")
        fields = {"user": BOT_USER, "bot_id": BOT_ID, "text": text[:LONGEST_TEXT]}
        if blocks:
            fields["blocks"] = checked_blocks(blocks)
        self.throttle(channel)
        message = self.workspace.add(channel, thread_ts, **fields)
        warning = {"warning": "message_truncated"} if len(text) > LONGEST_TEXT else {}
        return {"channel": channel, "ts": message["ts"], "message": in_history(message), **warning}

    def chat_postEphemeral(self, channel="", user="", text="", thread_ts="", **_):
        self.enter(channel)
        self.workspace.whispers.append({"user": user, "text": text, "thread_ts": thread_ts})
        return {"message_ts": self.workspace.next_ts()}

    def chat_update(self, channel="", ts="", text="", blocks=None, **_):
        message = self.message(channel, ts)
        require("bot_id" in message, "cant_update_message")
        message.update({"blocks": checked_blocks(blocks)} if blocks else {}, text=text)
        self.workspace.emit_change(message, "message_changed", message=in_history(message))
        return {"channel": channel, "ts": ts, "text": text}

    def chat_delete(self, channel="", ts="", **_):
        message = self.message(channel, ts)
        require("bot_id" in message, "cant_delete_message")
        self.workspace.remove(message)
        return {"channel": channel, "ts": ts}

    def reactions_add(self, channel="", timestamp="", name="", **_):
        reactions = self.message(channel, timestamp).setdefault("reactions", [])
        require(all(known["name"] != name for known in reactions), "already_reacted")
        reactions.append({"name": name, "users": [BOT_USER], "count": 1})
        return {}

    def conversations_info(self, channel="", **_):
        require(channel in self.workspace.channels, "channel_not_found")
        return {"channel": {"id": channel, **self.workspace.channels[channel]}}

    def conversations_list(self, types="public_channel", **paging):
        channels = [{"id": id, **fields} for id, fields in self.workspace.channels.items()]
        channels = [channel for channel in channels if kind_of(channel) in types.split(",")]
        return self.page("channels", channels, **paging)

    def conversations_history(self, channel="", **paging):
        messages = self.messages_in(channel, **paging)
        top_level = [m for m in messages if m.get("thread_ts", m["ts"]) == m["ts"]]
        # With `oldest` alone the pages run forward in time, each still newest first.
        is_forward = paging.get("oldest", "0") != "0" and "latest" not in paging
        page = self.page("messages", top_level if is_forward else top_level[::-1], **paging)
        page["messages"].sort(key=lambda message: message["ts"], reverse=True)
        return page

    def conversations_replies(self, channel="", ts="", **paging):
        messages = self.messages_in(channel, **paging)
        root = self.workspace.find(channel, ts)
        require(root, "thread_not_found")
        replies = [m for m in messages if m.get("thread_ts") == ts != m["ts"]]
        page = self.page("messages", replies, **paging)
        page["messages"].insert(0, in_history(root))
        return page

    def messages_in(self, channel, oldest="0", latest="9999999999", inclusive=False, **_):
        self.enter(channel)
        scope = HISTORY_SCOPE_OF[kind_of(self.workspace.channels[channel])]
        require(scope in self.workspace.scopes, "missing_scope")
        return [
            in_history(m)
            for m in self.workspace.messages
            if m["channel"] == channel
            and (oldest < m["ts"] < latest or (m["ts"] in (oldest, latest) and is_set(inclusive)))
        ]

    def page(self, name, entries, cursor="", limit=100, **_):
        start = int(cursor.removeprefix("at:") or 0)
        end = start + min(int(limit), self.workspace.page_size)
        has_more = end < len(entries)
        more = {"next_cursor": f"at:{end}" if has_more else ""}
        return {name: entries[start:end], "has_more": has_more, "response_metadata": more}

    def enter(self, channel):
        require(channel in self.workspace.channels, "channel_not_found")
        require(self.workspace.channels[channel]["is_member"], "not_in_channel")

    def message(self, channel, ts):
        self.enter(channel)
        message = self.workspace.find(channel, ts)
        require(message, "message_not_found")
        return message

    def throttle(self, channel):
        workspace, now = self.workspace, time.monotonic()
        busy_until = max(workspace.busy_until[channel], now)
        wait = busy_until - now - (POST_BURST - 1) * workspace.post_interval
        if wait > 0:
            raise Refusal("ratelimited", retry_after=math.ceil(wait))
        workspace.busy_until[channel] = busy_until + workspace.post_interval
