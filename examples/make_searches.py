"""Write `searches.csv`, a made-up search log of an online shop. No real person searched for it.

Each visit has an errand, and searches for a few of the things that the errand calls for. Things
early in a list are searched for most, and so are the first errands.
"""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

ERRANDS = [
    "iphone, apple, iphone case, airpods, usb-c charger, screen protector, ipad, magsafe wallet",
    "coffee beans, coffee grinder, espresso machine, milk frother, french press, descaler, tamper",
    "apple, banana, oranges, pears, grapes, blueberries, fruit bowl, mango",
    "running shoes, running socks, water bottle, fitness tracker, foam roller, energy gel",
    "macbook, apple, laptop stand, usb-c hub, monitor, wireless mouse, usb-c charger",
    "tent, sleeping bag, camping stove, head torch, sleeping mat, water bottle, tent pegs, tarp",
    "flour, yeast, sourdough starter, dutch oven, kitchen scales, proofing basket, bread lame",
    "dog food, dog bed, dog lead, chew toys, puppy pads, flea treatment, dog whistle",
    "nappies, baby wipes, baby monitor, pushchair, baby bottles, muslin cloths, teething ring",
    "tomato seeds, compost, plant pots, watering can, garden gloves, seed trays, bamboo canes",
    "bike lights, bike lock, bike helmet, inner tube, bike pump, water bottle, tyre levers",
    "pasta, parmesan, olive oil, tinned tomatoes, basil, pasta machine, pine nuts, flour",
    "yoga mat, yoga blocks, leggings, foam roller, resistance bands, meditation cushion",
    "paint roller, masking tape, white emulsion, dust sheet, sandpaper, wall filler, sugar soap",
    "apple, cinnamon, pie dish, flour, rolling pin, brown sugar, apple corer",
    "suitcase, travel adapter, packing cubes, neck pillow, luggage scales, sun cream",
    "acoustic guitar, guitar strings, capo, guitar tuner, plectrums, music stand",
    "sushi rice, nori, rice vinegar, soy sauce, wasabi, bamboo mat, pickled ginger",
    "watercolour paints, watercolour paper, paint brushes, masking tape, sketchbook, gouache",
    "telescope, star chart, red torch, moon filter, binoculars, barlow lens",
    "fountain pen, bottled ink, dotted notebook, blotting paper, ink converter",
    "bee suit, hive tool, bee smoker, honey jars, queen excluder",
]


def visit(rng: random.Random, errands: list[list[str]]) -> list[str]:
    (errand,) = rng.choices(errands, [1 / (rank + 3) for rank in range(len(errands))])
    weights = [1 / (rank + 2) for rank in range(len(errand))]
    queries = list(dict.fromkeys(rng.choices(errand, weights, k=rng.choice([1, 2, 3, 3, 4, 5]))))
    if rng.random() < 0.1:
        queries.append(rng.choice(rng.choice(errands)))
    return [as_typed(rng, query) for query in queries]


def as_typed(rng: random.Random, query: str) -> str:
    chance, at = rng.random(), rng.randrange(1, len(query) - 1)
    if chance < 0.02:
        return query[:at] + query[at + 1 :]
    return query.capitalize() if chance < 0.1 else query


def main() -> None:
    rng = random.Random(7)
    errands = [errand.split(", ") for errand in ERRANDS]
    rows = []
    for _ in range(2000):
        user = f"u{rng.randrange(900):03}"
        time = datetime(2026, 3, 1 + rng.randrange(28), 7) + timedelta(
            seconds=rng.randrange(57_600)
        )
        for query in visit(rng, errands):
            rows.append((time, user, query))
            time += timedelta(seconds=rng.randrange(10, 300))
    with Path(__file__).with_name("searches.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["user", "time", "query"])
        writer.writerows((user, time, query) for time, user, query in sorted(rows))


if __name__ == "__main__":
    main()
