"""Kernel problems in KernelBench's format. Their source is read here, and never run."""

import symtable

from skillratchet.errors import BadInputError

_NAMES = ("Model", "get_inputs", "get_init_inputs")


def check_problem(name: str, source: str) -> None:
    if flaw := flaw_of(source):
        raise BadInputError(f"{name} is not a kernel problem: {flaw}.")


def is_problem(text: object) -> bool:
    return isinstance(text, str) and "get_init_inputs" in text and flaw_of(text) is None


def meant_as_problem(source: str) -> bool:
    """A solution often repeats its problem, and a helper has no inputs to give."""
    return (
        all(mark in source for mark in ("class Model", "def get_inputs"))
        and "ModelNew" not in source
    )


def flaw_of(source: str) -> str | None:
    try:
        symbols = symtable.symtable(source, "problem.py", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"it is not valid Python: {error}"
    defined = {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}
    missing = [name for name in _NAMES if name not in defined]
    return f"it does not define {' or '.join(missing)}" if missing else None
