"""The command line. Modules that define commands import the rest lazily, so --help is quick."""
