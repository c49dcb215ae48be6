"""Show or change the first sheet of a workbook: `show FILE`, or `set FILE CELL=VALUE...`."""

import sys

from openpyxl import load_workbook


def main(action, path, *changes):
    book = load_workbook(path)
    sheet = book.worksheets[0]
    if action == "set":
        for change in changes:
            cell, _, value = change.partition("=")
            sheet[cell] = value
        book.save(path)
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        print(number, *row, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
