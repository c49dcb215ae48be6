"""An interactive environment: the model has seven guesses at a hidden number."""

import random
import re

GUESSES = 7


def run(task, skill, model):
    highest = int(re.findall(r"\d+", task.prompt)[-1])
    secret = random.Random(task.prompt).randint(1, highest)
    messages = [{"role": "system", "content": skill.body}] if skill else []
    messages.append({"role": "user", "content": task.prompt})
    for turn in range(1, GUESSES + 1):
        reply = model.chat(messages)
        numbers = re.findall(r"\d+", reply["content"])
        guess = int(numbers[-1]) if numbers else 0
        if guess == secret:
            return f"Won on guess {turn}."
        messages += [reply, {"role": "user", "content": "Higher." if guess < secret else "Lower."}]
    return f"Lost after {GUESSES} guesses."
