"""Serve a simulated world on 127.0.0.1 as an OpenAI-compatible endpoint."""

import argparse
import asyncio
import csv
import random
import time
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from benchmarks.simulator.provider import Provider
from benchmarks.simulator.world import SCENARIOS, SEED_SKILL, World

SEED_FILE = f"---\nname: case-codes\ndescription: Finds the code for a case.\n---\n\n{SEED_SKILL}\n"

OPTIMIZER_SLOWNESS = 8  # an optimizer call takes this many rollouts' time
LATENCY_SPREAD = 0.6  # sigma of the log-normal


class Endpoint:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.provider = Provider(World(SCENARIOS[options.scenario], options.seed))
        self.rng = random.Random(options.seed)
        self.in_flight = self.peak_in_flight = self.refused = 0
        self.busy_seconds = 0.0

    async def complete(self, request: Request) -> JSONResponse:
        body = await request.json()
        if self.in_flight >= self.options.slots:
            return self.refuse(429, "Too many requests in flight.")
        if self.rng.random() < self.options.fault_rate:
            return self.refuse(self.rng.choice([429, 500, 503]), "Try again.")

        prompt = "\n".join(_text(message.get("content")) for message in body["messages"])
        message: dict[str, Any] = {"role": "assistant"}
        seconds = self.options.latency * self.rng.lognormvariate(0, LATENCY_SPREAD)
        if "optimizer" not in body["model"]:
            reply = message["content"] = self.provider.target(prompt)
        elif tools := body.get("tools"):
            tool = tools[-1]["function"]
            reply = self.provider.optimizer(prompt, tool["parameters"])
            call = {"name": tool["name"], "arguments": reply}
            message |= {
                "content": None,
                "tool_calls": [{"id": "call_1", "type": "function", "function": call}],
            }
        else:
            schema = (body.get("response_format") or {}).get("json_schema", {}).get("schema")
            reply = message["content"] = self.provider.optimizer(prompt, schema)
        await self.work(seconds * (OPTIMIZER_SLOWNESS if "optimizer" in body["model"] else 1))

        read, written = len(prompt) // 4, len(reply) // 4 + 1
        finish = "tool_calls" if "tool_calls" in message else "stop"
        return JSONResponse(
            {
                "id": "chatcmpl-simulated",
                "object": "chat.completion",
                "created": int(time.time()),
                "model": body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": {
                    "prompt_tokens": read,
                    "completion_tokens": written,
                    "total_tokens": read + written,
                },
            }
        )

    async def work(self, seconds: float) -> None:
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        self.busy_seconds += seconds
        try:
            await asyncio.sleep(seconds)
        finally:
            self.in_flight -= 1

    def refuse(self, status: int, reason: str) -> JSONResponse:
        self.refused += 1
        return JSONResponse({"error": {"message": reason}}, status, headers={"Retry-After": "1"})

    async def models(self, _: Request) -> JSONResponse:
        names = ("sim-target", "sim-optimizer")
        return JSONResponse(
            {"object": "list", "data": [{"id": n, "object": "model"} for n in names]}
        )

    async def stats(self, _: Request) -> JSONResponse:
        return JSONResponse(
            {
                "cost": self.provider.cost,
                "calls": self.provider.calls,
                "held_out_shown_to_optimizer": len(self.provider.held_out_shown),
                "test_calls_during_search": self.provider.test_calls_during_search,
                "skill_not_found": self.provider.skill_not_found,
                "refused": self.refused,
                "peak_in_flight": self.peak_in_flight,
                "busy_seconds": self.busy_seconds,
            }
        )

    async def truth(self, request: Request) -> JSONResponse:
        world = self.provider.world
        skill = world.read((await request.body()).decode())
        return JSONResponse(
            {
                "score": world.true_score(skill),
                "seed": world.true_score(()),
                "ceiling": world.ceiling(),
            }
        )


def _text(content: str | list[dict[str, str]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def export(world: World, folder: Path) -> None:
    """Write the seed skill and the dataset as a user would bring them."""
    (folder / "case-codes").mkdir(parents=True, exist_ok=True)
    (folder / "case-codes" / "SKILL.md").write_text(SEED_FILE)
    with (folder / "tasks.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "input", "expected", "split"])
        table.writerows(
            [t.id, t.question, t.answer, t.split] for t in world.tasks if t.split != "unseen"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", choices=SCENARIOS, default="typical")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--port", type=int, default=8900)
    parser.add_argument("--export", type=Path, help="folder for the seed skill and tasks.csv")
    parser.add_argument("--latency", type=float, default=0.0, help="median seconds a rollout")
    parser.add_argument("--slots", type=int, default=1024, help="requests in flight before 429")
    parser.add_argument(
        "--fault-rate", type=float, default=0.0, help="share answered 429, 500 or 503"
    )
    options = parser.parse_args()
    endpoint = Endpoint(options)
    if options.export:
        export(endpoint.provider.world, options.export)
    routes = [
        Route("/v1/chat/completions", endpoint.complete, methods=["POST"]),
        Route("/v1/models", endpoint.models),
        Route("/stats", endpoint.stats),
        Route("/truth", endpoint.truth, methods=["POST"]),
    ]
    uvicorn.run(Starlette(routes=routes), host="127.0.0.1", port=options.port, log_level="warning")


if __name__ == "__main__":
    main()
