"""How a task is run with a skill. A new harness is a file and a line here."""

from worker.harnesses import agent, chat, claude_code, codex, custom, kernel, opencode
from worker.harnesses.base import Harness

HARNESSES = {
    "chat": Harness(chat.run),
    "agent": Harness(agent.run, queued=True),
    "codex": Harness(codex.PROGRAM.run, queued=True),
    "claude-code": Harness(claude_code.PROGRAM.run, queued=True),
    "opencode": Harness(opencode.PROGRAM.run, queued=True),
    "custom": Harness(custom.run, queued=True),
    "kernel": Harness(kernel.run),
}
