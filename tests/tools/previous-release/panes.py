"""The live agents: how each was started, and starting it that way again."""

from pathlib import Path

from world import wait_for

OPTIONS = ("@loop-step", "@loop-sent")
VARIABLES = ("PATH", "THE_LOOP_CLI_CONFIG", "THE_LOOP_WORK_ITEM")


def ask(world, session, name):
    return world.tmux("display-message", "-p", "-t", f"={session}:", f"#{{{name}}}")


def describe(world):
    return [describe_one(world, name) for name in world.tmux("list-sessions", "-F", "#S").split()]


def describe_one(world, session):
    process = Path("/proc", ask(world, session, "pane_pid"))
    words = (process / "cmdline").read_text().split("\0")
    pairs = (process / "environ").read_text().split("\0")
    environment = dict(pair.split("=", 1) for pair in pairs if pair)
    return {
        "session": session,
        "folder": ask(world, session, "session_path"),
        "options": {name: ask(world, session, name) for name in OPTIONS},
        "environment": {name: environment[name] for name in VARIABLES},
        # From the script's name, which follows its interpreter's, up to the first prompt.
        "command": words[words.index("--settings") - 1 : words.index("--")],
    }


def start(world, pane):
    """The agent takes up its conversation, and waits at its input line."""
    session, target = pane["session"], f"={pane['session']}:"
    command = ["--resume" if word == "--session-id" else word for word in pane["command"]]
    variables = [f"{name}={value}" for name, value in pane["environment"].items()]
    world.tmux(
        *("-f", "/dev/null", "new-session", "-d", "-E", "-x", "160", "-y", "50", "-s", session),
        *("-c", pane["folder"], "env", "-u", "TMUX", "-u", "TMUX_PANE", *variables, *command),
    )
    world.tmux("set-option", "-s", "exit-empty", "off")
    world.tmux("set-option", "-g", "remain-on-exit", "on")
    for name, value in pane["options"].items():
        world.tmux("set-option", "-p", "-t", target, name, value)
    wait_for(session, lambda: "for shortcuts" in world.tmux("capture-pane", "-p", "-t", target))

    # How 21.0.0 noted an agent's process: its pid, start time and terminal, and the boot.
    pid = ask(world, session, "pane_pid")
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    noted = world.root / "local/agents" / session / "process"
    noted.write_text(f"{pid} {fields[19]} {fields[4]} {boot}")
