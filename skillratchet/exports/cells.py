"""Text that stays text in a spreadsheet."""

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def inert(cell: object) -> object:
    """A leading quote keeps a spreadsheet from running it."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if formula else cell
