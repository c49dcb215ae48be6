"""Runs untrusted code. Start at `entry.open_workspace`; docs/sandbox.md is the manual.

Nothing is imported here, because each command's warden loads this package as it starts.
"""
