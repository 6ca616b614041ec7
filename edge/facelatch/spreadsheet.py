"""Text that stays text when a CSV file is opened in a spreadsheet."""

_FORMULA_SIGNS = tuple("=+-@＝＋－＠")  # some editions take the full-width ones too


def inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_SIGNS)
    return f"'{cell}" if is_formula else cell
