"""Calls a custom harness's `run`. This file runs in the sandbox, with the standard library only."""

import importlib
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen


class Model:
    def __init__(self, name: str) -> None:
        self.name = name

    def chat(self, messages: list[dict[str, Any]], **options: Any) -> Any:
        """The target's next message. Both are in the format of OpenAI's Chat Completions."""
        body = json.dumps({"model": self.name, "messages": messages, **options}).encode()
        request = Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
        try:
            with urlopen(request) as response:
                return json.load(response)["choices"][0]["message"]
        except HTTPError as error:
            raise ValueError(json.load(error)["error"]["message"]) from None


def main(folder: str, result: str) -> None:
    given = json.load(sys.stdin)
    task = SimpleNamespace(**given["task"])
    task.skills = [SimpleNamespace(**skill) for skill in task.skills]
    skill = given["skill"] and SimpleNamespace(**given["skill"])
    sys.path[0] = folder
    returned = importlib.import_module("harness").run(task, skill, Model(given["model"]))
    fields = returned if isinstance(returned, dict) else {"output": returned}
    Path(result).write_text(json.dumps(fields))


if __name__ == "__main__":
    main(*sys.argv[1:])
