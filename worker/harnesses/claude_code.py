"""Anthropic's Claude Code."""

from worker.harnesses.programs import PATIENCE_MS, Invocation, Program
from worker.harnesses.relay import NO_KEY, URL

_TOOLS = "Skill,Read,Bash,Edit,Write"
_VARIABLES = {
    "ANTHROPIC_BASE_URL": URL,
    "ANTHROPIC_API_KEY": NO_KEY,
    "API_TIMEOUT_MS": str(PATIENCE_MS),
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS": "1",
}


def _invocation(model: str) -> Invocation:
    arguments = ["--print", f"--model={model}", "--no-session-persistence"]
    arguments += ["--permission-mode=dontAsk", f"--allowedTools={_TOOLS}", f"--tools={_TOOLS}"]
    return Invocation([*arguments, "--setting-sources=project"], _VARIABLES)


PROGRAM = Program("claude", "@anthropic-ai/claude-code", ".claude/skills", _invocation)
