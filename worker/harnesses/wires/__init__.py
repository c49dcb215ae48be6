"""The providers' formats as a server speaks them, by the end of their path."""

from worker.harnesses.wires import chat_completions, messages, responses
from worker.harnesses.wires.base import Wire

WIRES: dict[str, Wire] = {
    "/chat/completions": chat_completions,
    "/messages": messages,
    "/responses": responses,
}
