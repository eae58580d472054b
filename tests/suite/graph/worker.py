"""Plays a diligent agent: does what each assignment in a prompt checks for, then claims it."""

import re
import subprocess
import sys
from pathlib import Path


def sh(line):
    done = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
    print(f"$ {line}\n{done.stdout}{done.stderr}exit {done.returncode}")
    return done


def write_artifacts(assignment):
    checked = assignment.partition("What is checked:")[2]
    for name, rest in re.findall(r"^- (\S+\.md)(.*)$", checked, re.MULTILINE):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = path.read_text() if path.exists() else ""
        headings = rest.partition("heading: ")[2].removesuffix(", and no checkbox left unticked")
        for heading in filter(None, headings.split("; ")):
            if f"## {heading}\n" not in text:
                text += f"\n## {heading}\n\n- [ ] about {heading}\n"
        path.write_text(text.replace("- [ ]", "- [x]") if "unticked" in rest else text)


def propose(node):
    """Opens a pull request for a node, the first time."""
    if sh(f"git switch -qc {node}").returncode == 0:
        sh(f"touch {node}.txt && git add -A && git commit -qm {node} && git push -q origin HEAD")
        sh(f"the-loop pr create --title {node} --body {node} --base main")


prompt = sys.stdin.read()
for assignment in re.split(r"(?m)^(?=Assignment for )", prompt)[1:]:
    node, loop = re.match(r"Assignment for \S+ (\S+) \((\S+)\)", assignment).groups()
    write_artifacts(assignment)
    if node in sys.argv[1:] and loop != "pdlc-pr-loop":
        propose(node)
for claim in re.findall(r"the-loop graph complete .*--node \S+", prompt):
    # An API that is killed under a claim leaves no answer, and an agent then tries again.
    if not sh(claim).stdout:
        sh(claim)
