target: local:HuggingFaceTB/SmolLM3-3B
max_rollouts: 200
