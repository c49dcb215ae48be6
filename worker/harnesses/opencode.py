"""opencode."""

import json

from worker.harnesses.programs import PATIENCE_MS, Invocation, Program
from worker.harnesses.relay import NO_KEY, URL


def _invocation(model: str) -> Invocation:
    options = {"baseURL": f"{URL}/v1", "apiKey": NO_KEY, "timeout": PATIENCE_MS}
    relay = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model: {}}}
    settings = {"provider": {"relay": relay}, "permission": "allow", "share": "disabled"}
    variables = {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
    }
    # Without a title, it would ask the model for one.
    return Invocation(["run", "--pure", "--title=task", f"--model=relay/{model}"], variables)


# Its tool for loading skills fails without ripgrep.
PROGRAM = Program("opencode", "opencode-ai", ".agents/skills", _invocation, helpers=("rg",))
