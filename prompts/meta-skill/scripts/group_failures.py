"""Print the failures in rollouts.json in groups that may share a cause, the largest first."""

import json
from collections import defaultdict
from pathlib import Path


def causes(rollout):
    if rollout["domain"]:
        return [f"domain {rollout['domain']}"]
    if rollout["skill_loaded"] is False:
        return ["the skill was not loaded"]
    checks = [f"failed the check {name}" for name in rollout["failed_checks"]]
    return checks or [f"expected {rollout['expected'][:60]}" if rollout["expected"] else "other"]


def main():
    groups = defaultdict(list)
    for rollout in json.loads(Path("rollouts.json").read_bytes()):
        for cause in [] if rollout["passed"] else causes(rollout):
            groups[cause].append(f"{rollout['id']} ({rollout['file']})")
    for cause, members in sorted(groups.items(), key=lambda group: -len(group[1])):
        print(f"{len(members)} x {cause}: {', '.join(members[:5])}")
    if not groups:
        print("No failures. Has the parent been rolled out?")


if __name__ == "__main__":
    main()
