max_rollouts: 200
