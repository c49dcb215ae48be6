"""The process that serves one GGUF file on loopback, until nobody has used it for a while."""

import fcntl
import json
import os
import re
import secrets
import sys
import time
from pathlib import Path

import xllamacpp

from skillratchet.config import Config
from worker.models.local.host import ADDRESS_FILE, SERVER_LOCK, USERS_LOCK, try_lock

CONTEXT_TOKENS = 8192
PROMPT_CACHE_MIB = 2048
PINNED_DATE = "01 July 2025"  # a template that prints today's date would change answers overnight
MAX_HEADER_BYTES = 64 * 2**20

_TEMPLATE_FIELD = b"tokenizer.chat_template\x08\0\0\0"  # the key, then the type code of a string


def chat_template(weights: Path) -> str:
    """Found by its key: gguf's reader would take ten seconds to parse the vocabulary before it."""
    with weights.open("rb") as file:
        _, _, rest = file.read(MAX_HEADER_BYTES).partition(_TEMPLATE_FIELD)
    template = rest[8 : 8 + int.from_bytes(rest[:8], "little")].decode()
    return re.sub(r"strftime_now\([^)]*\)", f'"{PINNED_DATE}"', template)


def settings(weights: Path, key: str) -> xllamacpp.CommonParams:
    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = False
    params.verbosity = 2  # warnings and errors
    params.chat_template = chat_template(weights)
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.n_parallel = Config().local_slots
    params.n_ctx = CONTEXT_TOKENS * params.n_parallel
    # One pool lets prompts of different lengths share a batch.
    params.kv_unified, params.kv_unified_per_slot = True, CONTEXT_TOKENS
    params.fit_params = False  # it would load the model twice, to size what is set here
    if sys.platform == "linux" and (cores := len(os.sched_getaffinity(0))) != os.cpu_count():
        # llama.cpp counts the host's cores, not those that this process may use.
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cores
    # With no similarity shortcut, every call looks through all the prompts kept in memory
    # for its longest prefix, so that switching between versions of a skill costs little.
    params.slot_prompt_similarity = 0.0
    params.cache_ram_mib = PROMPT_CACHE_MIB
    return params


def end_when_unused(folder: Path, idle_seconds: float) -> None:
    """Ends the process holding the users' lock, so that nobody can join a server that is ending."""
    users = (folder / USERS_LOCK).open("a")
    last_used = time.monotonic()
    while True:
        time.sleep(min(0.5, idle_seconds))
        if not try_lock(users, fcntl.LOCK_EX):
            last_used = time.monotonic()
        elif time.monotonic() - last_used < idle_seconds:
            fcntl.flock(users, fcntl.LOCK_UN)
        else:
            (folder / ADDRESS_FILE).unlink(missing_ok=True)
            os._exit(0)


def serve(folder: Path, weights: Path, idle_seconds: float) -> None:
    with (folder / SERVER_LOCK).open("a") as alive:
        fcntl.flock(alive, fcntl.LOCK_EX)
        key = secrets.token_urlsafe(32)
        server = xllamacpp.Server(settings(weights, key))
        address = {"url": server.listening_address, "key": key, "pid": os.getpid()}
        partial = folder / f"{ADDRESS_FILE}.partial"
        partial.write_text(json.dumps(address))
        partial.replace(folder / ADDRESS_FILE)
        end_when_unused(folder, idle_seconds)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
