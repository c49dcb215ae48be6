"""Checks and times KernelBench-format kernels. Start at `evaluator`; docs/kernels.md is the manual.

`evaluator`, `job` and `scores` import without torch, which lives in the fork server's processes.
"""
