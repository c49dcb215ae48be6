"""Print the state of each back end, a line each. The status is 1 if none works."""

import sys

from worker.sandbox.entry import backend_states

if __name__ == "__main__":
    states = backend_states()
    for state in states:
        print(f"{state.name}{' (in use)' if state.chosen else ''}: {state.detail}")
    sys.exit(not any(state.works for state in states))
