"""How a task is run with a skill. A new harness is a file and a line here."""

from worker.harnesses import chat
from worker.harnesses.base import Harness

HARNESSES = {"chat": Harness(chat.run)}
