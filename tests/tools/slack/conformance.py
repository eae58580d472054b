"""Checks a running local Slack with Slack's own client: `conformance.py URL MANIFEST_FILE`.

It also puts what the-loop has posted there through the client's Block Kit validation.
"""

import json
import queue
import sys
import time
from pathlib import Path
from urllib.request import Request, urlopen

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler
from slack_sdk.models.blocks import ActionsBlock, Block, ButtonElement, SectionBlock
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.webhook import WebhookClient

URL, MANIFEST = sys.argv[1:]
CHANNEL = "C0OTHER01"
PATIENCE = 60


def control(verb, **arguments):
    headers = {"Content-Type": "application/json"}
    with urlopen(Request(f"{URL}/_control/{verb}", json.dumps(arguments).encode(), headers)) as r:
        return json.load(r)


def client(token="xoxb-local", **options):
    return WebClient(token, base_url=f"{URL}/api/", **options)


def refusal(call, **arguments):
    try:
        call(**arguments)
    except SlackApiError as error:
        return error.response
    raise AssertionError(f"{call.__name__} was not refused")


def wait_for(what, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)


def check_what_the_loop_posted():
    blocks = [block for message in control("messages") for block in message.get("blocks", [])]
    assert {block["type"] for block in blocks} == {"section", "context", "actions"}
    for block in blocks:
        assert Block.parse(block).to_dict()["type"] == block["type"]


def check_web_api():
    web = client()
    identity = web.auth_test()
    scopes = json.loads(Path(MANIFEST).read_text())["oauth_config"]["scopes"]["bot"]
    assert identity.headers["X-OAuth-Scopes"].split(",") == scopes
    root = web.chat_postMessage(channel=CHANNEL, text="root")["ts"]
    for number in range(3):
        reply = web.chat_postMessage(channel=CHANNEL, thread_ts=root, text=f"reply {number}")
    assert reply["message"]["thread_ts"] == root
    [top] = web.conversations_history(channel=CHANNEL)["messages"]
    assert (top["ts"], top["latest_reply"]) == (root, reply["ts"])
    pages = web.conversations_replies(channel=CHANNEL, ts=root, limit=2)
    texts = [[message["text"] for message in page["messages"]] for page in pages]
    assert texts == [["root", "reply 0", "reply 1"], ["root", "reply 2"]], texts
    names = [c["name"] for page in web.conversations_list(limit=1) for c in page["channels"]]
    assert "loop" in names
    assert web.conversations_info(channel=CHANNEL)["channel"]["is_member"]
    web.chat_update(channel=CHANNEL, ts=root, text="changed")
    web.chat_postEphemeral(channel=CHANNEL, user="U1", text="psst")
    reaction = {"channel": CHANNEL, "timestamp": root, "name": "eyes"}
    web.reactions_add(**reaction)
    assert refusal(web.reactions_add, **reaction)["error"] == "already_reacted"
    web.chat_delete(channel=CHANNEL, ts=reply["ts"])
    assert refusal(client("xoxb-revoked").auth_test)["error"] == "invalid_auth"
    lost = refusal(web.chat_postMessage, channel="C0MISSING", text="x")
    assert (lost.status_code, lost["error"]) == (200, "channel_not_found")


def check_rate_limit():
    control("set", post_interval=1)
    post = {"channel": CHANNEL, "text": "again"}
    throttled = refusal(lambda: [client().chat_postMessage(**post) for _ in range(60)])
    assert (throttled.status_code, throttled.headers["Retry-After"]) == (429, "1")
    client(retry_handlers=[RateLimitErrorRetryHandler()]).chat_postMessage(**post)
    control("set", post_interval=0)


def check_socket_mode():
    requests, frames = queue.Queue(), []
    socket = SocketModeClient("xapp-local", web_client=client(), ping_interval=0.5)
    socket.socket_mode_request_listeners.append(lambda _, request: requests.put(request))
    socket.message_listeners.append(lambda _, frame, __: frames.append(frame))

    def take(kind):
        request = requests.get(timeout=PATIENCE)
        assert request.type == kind, request.type
        socket.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        return request

    socket.connect()
    wait_for("hello", lambda: frames)
    assert (frames[0]["type"], frames[0]["num_connections"]) == ("hello", 1)
    wait_for("a pong", lambda: socket.current_session.last_ping_pong_time)

    long = "é" * 20_000
    control("say", user="U1", channel=CHANNEL, text=long)
    unacked = requests.get(timeout=PATIENCE)
    retried = take("events_api")
    assert (retried.retry_attempt, retried.retry_reason) == (1, "timeout")
    assert retried.payload["event"]["text"] == unacked.payload["event"]["text"] == long

    button = ButtonElement(text="Go", action_id="go", value="1")
    blocks = [SectionBlock(text="Ready?"), ActionsBlock(elements=[button])]
    client().chat_postMessage(channel=CHANNEL, text="Ready?", blocks=blocks)
    own = take("events_api").payload["event"]
    assert own["bot_id"]
    control("press", user="U1", message=own, action_id="go")
    assert take("interactive").payload["actions"][0]["value"] == "1"

    session = socket.session_id()
    control("disconnect", reason="refresh_requested")
    wait_for("a new socket", lambda: socket.session_id() != session and socket.is_connected())
    hook = control("slash", user="U1", channel=CHANNEL, text="help")
    WebhookClient(take("slash_commands").payload["response_url"]).send(text="hi")
    assert control("hook", name=hook) == [{"text": "hi"}]
    wait_for("the acks", lambda: control("sockets")["unacked"] == 1)
    socket.close()


check_what_the_loop_posted()
check_web_api()
check_socket_mode()
check_rate_limit()
print("the local Slack agrees with slack_sdk")
