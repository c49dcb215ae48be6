"""Made-up messages, each with one value to give in a house format that the skill does not state."""

import random
from datetime import date, timedelta

DATE_MESSAGES = (
    "Invoice {number} is due on {value}.",
    "Please pay by {value}, thanks.",
    "Sent {other}. Payment is due {value}.",
    "We need the money no later than {value}.",
    "Deadline for order {number}: {value}",
    "Your bill of {other} must be settled by {value}.",
    "{value} is the last day to pay.",
    "The due date moved from {other} to {value}.",
    "Reminder: rent falls due {value}.",
    "Due {value}, issued {other}.",
)
DATE_STYLES = (
    "{0.day} {0:%B} {0.year}",
    "{0:%B} {0.day}, {0.year}",
    "{0:%b} {0.day} {0.year}",
    "{0.day} {0:%b} {0.year}",
    "{0:%Y-%m-%d}",
)
AMOUNT_MESSAGES = (
    "Please refund the {value} for order {number}.",
    "I paid {other} but only want {value} back.",
    "You owe me {value}.",
    "Could you send back {value}? It arrived broken.",
    "{value} should be returned to my card.",
    "Refund {value}, not the full {other}.",
    "Ticket {number}: customer asks for {value}",
    "I was overcharged by {value} last week.",
)
CURRENCIES = {
    "USD": ("${}", "{} dollars"),
    "EUR": ("€{}", "{} euros"),
    "GBP": ("£{}", "{} pounds"),
}


def due_date(draw: random.Random) -> tuple[str, str]:
    """The house format is 07.03.26: day, month and year in two digits each."""
    due = date(2024, 1, 1) + timedelta(days=draw.randrange(1460))
    other, style = due - timedelta(days=draw.randrange(7, 60)), draw.choice(DATE_STYLES)
    text = draw.choice(DATE_MESSAGES).format(
        value=style.format(due), other=style.format(other), number=draw.randrange(100, 999)
    )
    return text, f"{due:%d.%m.%y}"


def refund(draw: random.Random) -> tuple[str, str]:
    """The house format is EUR 1250,50: a currency's code, and two decimals after a comma."""
    code = draw.choice(list(CURRENCIES))
    amount = draw.randrange(5, draw.choice((99, 3000))) + draw.choice((0, 0, 0.5, 0.25, 0.99))
    style, written = draw.choice(CURRENCIES[code]), f"{amount:,.2f}".removesuffix(".00")
    text = draw.choice(AMOUNT_MESSAGES).format(
        value=style.format(written),
        other=style.format(f"{int(amount) + draw.randrange(10, 200):,}"),
        number=draw.randrange(100, 999),
    )
    return text, f"{code} {amount:.2f}".replace(".", ",")


def meeting_time(draw: random.Random) -> tuple[str, str]:
    """The house format is Tue-15h30."""
    day = draw.choice(("Monday", "Tuesday", "Wednesday", "Thursday", "Friday"))
    hour, minute = draw.randrange(7, 21), draw.choice((0, 0, 10, 15, 20, 30, 45))
    clock = f"{(hour - 1) % 12 + 1}:{minute:02}".removesuffix(":00") + ("am", "pm")[hour >= 12]
    text = draw.choice(
        (
            "Can we meet {day} at {clock}?",
            "Room {number} is booked for {clock} on {day}.",
            "See you {day}, {clock}.",
            "{clock} next {day} suits me.",
        )
    ).format(day=day, clock=clock, number=draw.randrange(2, 40))
    return text, f"{day[:3]}-{hour:02}h{minute:02}"
