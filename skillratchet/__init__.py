"""What the web process, the workers and the command line share."""

import atexit
import gc

# Here, so that it comes before the imports of each of our programs. At its default of 700 the
# collector walks the libraries again and again as they load, and a large dataset's tasks likewise.
gc.set_threshold(50_000)
# Nor is it worth most of a second to take the libraries apart as the process ends.
atexit.register(gc.freeze)
