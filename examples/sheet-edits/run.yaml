harness: {name: agent, max_turns: 8}
max_rollouts: 200
