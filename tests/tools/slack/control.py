"""`POST /_control/VERB` with a JSON object of arguments: act as people, cause faults, look."""

import uuid

from workspace import TEAM, mentions

ANSWERS_TO_A_COMMAND = 5


class Control:
    def __init__(self, workspace):
        self.workspace, self.hub = workspace, workspace.hub

    def say(self, user, channel, text, thread_ts="", **fields):
        """`text` is as Slack would report it: escaped, with mentions in brackets.

        `fields` may be `files`, `attachments`, a `bot_id`, or the `ts` of something said long ago.
        """
        if "files" in fields:
            fields["subtype"] = "file_share"
        return self.workspace.add(channel, thread_ts, user=user, text=text, **fields)

    def edit(self, channel, ts, text):
        message = self.workspace.find(channel, ts)
        before = dict(message)
        message.update(text=text, edited={"user": message["user"], "ts": self.workspace.next_ts()})
        self.workspace.emit_change(
            message, "message_changed", message=message, previous_message=before
        )

    def delete(self, channel, ts):
        self.workspace.remove(self.workspace.find(channel, ts))

    def press(self, user, message, action_id, choice=None):
        """`message` is as the person saw it, which may be out of date."""
        block, element = next(
            (block, element)
            for block in message["blocks"]
            for element in block.get("elements", [])
            if element.get("action_id") == action_id
        )
        action = {**element, "block_id": block["block_id"], "action_ts": self.workspace.next_ts()}
        if choice:
            action["selected_option"] = next(o for o in element["options"] if o["value"] == choice)
        channel = message.pop("channel")
        payload = {
            "type": "block_actions",
            "user": {"id": user, "team_id": TEAM},
            "channel": {"id": channel},
            "container": {"type": "message", "message_ts": message["ts"], "channel_id": channel},
            "trigger_id": uuid.uuid4().hex,
            "message": message,
            "actions": [action],
        }
        self.hub.offer("interactive", payload)

    def slash(self, user, channel, text):
        """Returns the name of the hook that gets the answers."""
        id = uuid.uuid4().hex
        payload = {"command": "/the-loop", "text": text, "user_id": user, "channel_id": channel}
        payload.update(team_id=TEAM, trigger_id=id, response_url=f"{self.workspace.url}/hook/{id}")
        self.workspace.answers_left[id] = ANSWERS_TO_A_COMMAND
        self.hub.offer("slash_commands", payload)
        return id

    def expire(self, name):
        """Half an hour has passed since that command."""
        self.workspace.answers_left[name] = 0

    def redeliver(self):
        """Sends everything again, as if no ack had arrived."""
        for record in list(self.hub.envelopes):
            self.hub.offer(record["envelope"]["type"], record["envelope"]["payload"], attempt=1)

    def freeze(self):
        for connection in self.hub.connections:
            connection.is_frozen = True

    def disconnect(self, reason):
        """Only a warning leaves the socket open."""
        for connection in list(self.hub.connections):
            connection.disconnect(reason)
            if reason != "warning":
                connection.close()

    def refuse(self, method, error):
        """`method` may also be the name of a hook."""
        self.workspace.faults[method] = error

    def lose_answer(self, method):
        """The next call takes effect, and its connection drops before the answer."""
        self.workspace.answers_to_lose.append(method)

    def heal(self):
        self.workspace.faults.clear()

    def set(self, **settings):
        """Changes `tokens`, `scopes`, `post_interval` or `page_size`."""
        assert settings.keys() <= {"tokens", "scopes", "post_interval", "page_size"}
        vars(self.workspace).update(settings)

    def messages(self):
        return [{**m, "mentions": mentions(m)} for m in self.workspace.messages]

    def whispers(self):
        return self.workspace.whispers

    def hook(self, name):
        return self.workspace.hooks[name]

    def calls(self, method):
        """The error of each call, empty for a success."""
        return [call["error"] for call in self.workspace.calls if call["method"] == method]

    def sockets(self):
        acks = [record["ack_seconds"] for record in self.hub.envelopes]
        return {
            "open": len(self.hub.connections),
            "openings": self.hub.openings,
            "pings": self.hub.pings,
            "unacked": acks.count(None),
            "slowest_ack": max(filter(None, acks), default=0),
        }
