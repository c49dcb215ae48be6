"""Writes tasks/. Run it again only to change the tasks."""

import csv
import random
from pathlib import Path

from openpyxl import Workbook

FOLDER = Path(__file__).with_name("tasks")
ITEMS = ("bolts", "hinges", "brackets", "washers", "dowels", "hooks", "rivets", "clamps", "springs")
SPLITS = ["train"] * 12 + ["val"] * 8 + ["test"] * 12


def save(rows, path):
    book = Workbook()
    book.active.title = "Stock"
    for row in [["Item", "Shelf", "Count", "Price"], *rows]:
        book.active.append(row)
    (FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
    book.save(FOLDER / path)


def new_row(item, dice):
    return [item, f"{dice.randint(1, 99):03}", dice.randint(2, 400), dice.randint(5, 900) / 100]


def change(rows, spare, kind, dice):
    """Edits the rows, and returns the request."""
    row = dice.choice(rows)
    item, shelf, count, price = new_row(spare, dice)
    if kind == 0:
        row[2] = count
        return f"We counted {count} {row[0]}. Correct stock.xlsx."
    if kind == 1:
        row[3] = price
        return f"The price of {row[0]} is now {price}. Update stock.xlsx."
    if kind == 2:
        row[1] = shelf
        return f"The {row[0]} moved to shelf {shelf}. Note that in stock.xlsx."
    rows.append([item, shelf, count, price])
    return f"Add {item} to stock.xlsx: shelf {shelf}, {count} in stock, at {price} each."


def main():
    tasks = [["input", "files", "expected_file", "split"]]
    for number, split in enumerate(SPLITS):
        dice = random.Random(number)
        spare, *items = dice.sample(ITEMS, 5)
        rows = [new_row(item, dice) for item in items]
        save(rows, before := f"files/{number:02}/stock.xlsx")
        request = change(rows, spare, number % 4, dice)
        save(rows, after := f"files/{number:02}/expected.xlsx")
        tasks.append([request, before, after, split])
    with (FOLDER / "tasks.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(tasks)


if __name__ == "__main__":
    main()
