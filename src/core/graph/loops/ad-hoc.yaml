version: 1
name: pdlc-adhoc-loop
description: One task, with no specs

nodes:
  - id: work
    description: Do what was asked
    phase: implementation
    assignment: >-
      Do what the ticket and its comments ask, with no specs. If that changes code, test it and
      open a pull request with `the-loop pr create`. Report the result with `the-loop comment`.

  - id: review
    description: You say whether it is done
    actor: human
    assignment: >-
      The agent says that the task is finished. Is it?
    entry:
      - {hook: notify, with: {event: decision-pending}}
    exit: [classify-adhoc-reply]

  - id: complete
    phase: complete
    terminal: true
    assignment: >-
      The task is accepted. If a pull request is open, try `the-loop pr merge NUMBER`; if that is
      refused, say on the ticket what it still needs. Do nothing further.
    entry:
      - {hook: notify, with: {event: work-item-complete}}

  - id: cleanup
    phase: cleanup
    actor: code
    terminal: true

edges:
  - {from: work, to: review, on: pass}
  - {from: review, to: complete, on: done}
  - {from: review, to: work, on: more-work}
