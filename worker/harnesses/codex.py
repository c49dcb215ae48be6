"""OpenAI's Codex."""

from worker.harnesses.programs import PATIENCE_MS, Invocation, Program
from worker.harnesses.relay import NO_KEY, URL

_SETTINGS = (
    "model_provider=relay",
    f'model_providers.relay={{name="relay",base_url="{URL}/v1",env_key="MODEL_KEY",'
    f'wire_api="responses",stream_idle_timeout_ms={PATIENCE_MS}}}',
    'approval_policy="never"',
    'web_search="disabled"',
    "skills.bundled.enabled=false",
    "analytics.enabled=false",  # offline, it would delay the exit by five seconds
)
# With the first left on, the model sees no descriptions and cannot choose by them.
_DISABLED = ("omit_skill_descriptions", "plugins", "apps")


def _invocation(model: str) -> Invocation:
    arguments = ["exec", "--skip-git-repo-check", "--ephemeral", f"--model={model}"]
    arguments.append("--sandbox=danger-full-access")  # its own cannot start inside ours
    arguments += [f"--config={setting}" for setting in _SETTINGS]
    arguments += [f"--disable={feature}" for feature in _DISABLED]
    return Invocation([*arguments, "-"], {"MODEL_KEY": NO_KEY})


PROGRAM = Program("codex", "@openai/codex", ".agents/skills", _invocation)
