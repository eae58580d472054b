"""What the old release is in the middle of. tests/suite/upgrade checks each of these.

#1  a live agent, on an outsider's text that was approved and has been edited since; a review and
    a comment that are accepted but not delivered, since GitHub fails to give the review
#2  a live agent with an open question
#3  a live agent, paused, with two held messages
#4  at its first gate, with a held remark and a reply of ours that GitHub has not taken
#5  the pull request of #1, whose check has spent its budget

GitHub still fails in those two ways at the end.
"""

import time

from world import REPO, wait_for

ISSUES = f"/repos/{REPO}/issues"
PULL = f"/repos/{REPO}/pulls/5"
# Added to the config that every test's world has.
SETTINGS = {
    "webhooks": {"ghWebhook": {"enabled": True}},
    "polling": {"ci": {"intervalSeconds": 1}},
    "routing": {
        "graph": {"enabled": True},
        "workspace": {"root": "@FOLDER@/checkouts"},
        "ci": {"maxAttempts": 1},
        "delivery": {"retrySeconds": 1},
    },
}


def play(world):
    def comment(number, body):
        world.call("alice", "POST", f"{ISSUES}/{number}/comments", {"body": body})

    def await_comment(number, text):
        path = f"{ISSUES}/{number}/comments"
        wait_for(text, lambda: any(text in it["body"] for it in world.call("alice", "GET", path)))

    def await_prompt(text):
        log = world.home / ".scripted-agent/log.jsonl"
        wait_for(text, lambda: log.exists() and text in log.read_text())

    def await_inbox(*states):
        def found():
            return sorted(row["state"] for row in world.listing("inbox"))

        wait_for(f"the inbox to hold {states}", lambda: found() == sorted(states))

    def fail_check(log):
        sha = world.call("alice", "GET", PULL)["head"]["sha"]
        output = {"title": "test", "summary": log, "text": log}
        run = {"name": "test", "head_sha": sha, "conclusion": "failure", "output": output}
        world.call("github-actions[bot]", "POST", f"/repos/{REPO}/check-runs", run)

    for author, title, body in [
        ("mallory", "A crash", "The approved text."),
        ("alice", "Store the uploads", "They are lost."),
        ("alice", "Retry the uploads", "They give up."),
        ("alice", "Resume the uploads", "They start over."),
    ]:
        issue = {"title": title, "body": body, "labels": ["the-loop: auto-execute"]}
        world.call(author, "POST", ISSUES, issue)
    for number in (1, 2, 3):
        comment(number, f"the-loop do old-start-{number}")
        await_prompt(f"old-start-{number}")
        await_comment(number, "is working on")

    comment(1, "old-delivered")
    await_prompt("old-delivered")
    world.call("mallory", "PATCH", f"{ISSUES}/1", {"body": "The text that nobody approved."})
    await_comment(1, "changed since the start")
    pull = {"title": "Mend the crash", "body": "Closes #1", "head": "mend", "base": "main"}
    world.call("alice", "POST", f"/repos/{REPO}/pulls", pull)
    wait_for("the link", lambda: world.listing("sessions")[0].get("pullRequests"))
    fail_check("old-failure-1")
    await_prompt("old-failure-1")
    world.control("push", name=REPO, number=5)
    fail_check("old-failure-2")
    await_comment(5, "needs a person")

    comment(2, "[agent:run the-loop ask --question 'Which database?']")
    await_comment(2, "session.awaiting_input")

    for words in ("the-loop pause", "held-first", "held-second"):
        comment(3, words)

    comment(4, "the-loop start")
    await_comment(4, "**Waiting for you: phase-selection**")
    comment(4, "held-at-the-gate")
    await_comment(4, "To answer,")
    held = [row["state"] for row in wait_for("the held rows", lambda: settled(world))]

    world.control("fault", method="POST", path=f"{ISSUES}/4/comments", status=503)
    comment(4, "the-loop resume")
    wait_for("a refused post", lambda: any(it["status"] == 503 for it in world.control("requests")))
    world.control("fault", path=f"{PULL}/reviews/", status=500)
    world.call("alice", "POST", f"{PULL}/reviews", {"event": "COMMENT", "body": "stuck-review"})
    wait_for("a failed read", lambda: any(row["attempts"] for row in world.listing("inbox")))
    # Within one second, a comment is taken to come before a review.
    reviewed = int(time.time())
    wait_for("the next second", lambda: int(time.time()) > reviewed)
    comment(1, "stuck-comment")
    await_inbox(*held, "new", "new")


def settled(world):
    """The inbox, once it holds only what is held and every agent has finished its turn."""
    rows, sessions = world.listing("inbox"), world.listing("sessions")
    states = [session["agent"]["state"] for session in sessions if session["agent"]]
    is_settled = (
        {row["state"] for row in rows} == {"held"}
        and {"held-second", "held-at-the-gate"} <= {row["excerpt"] for row in rows}
        and states == ["idle", "waiting", "idle"]
    )
    return is_settled and rows
