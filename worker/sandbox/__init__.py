"""Runs untrusted code. Start at `workspace.open_workspace`; docs/sandbox.md is the manual.

Nothing is imported here, because each command's warden loads this package as it starts.
"""
