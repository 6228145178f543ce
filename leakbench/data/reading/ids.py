"""Whether whole numbers name things or measure them. No label is read to decide it."""

import re

import numpy as np

from leakbench._utils.arrays import Floats

_ID_NAME = re.compile(
    r"(^| )(ids?|uid|sku|key|number|no|nr|rownames|(?<!of )code|[a-z]{4,}(?<!pa)(?<!val)id)$"
    r"|(^| )(zip|zipcode|postcode)( |$)|^id "
)
_ID_ENDINGS = ("番号", "コード", "编号", "代码")
_THINGS = {"account", "customer", "item", "merchant", "product", "seller", "shop", "store", "user"}
_QUANTITY_WORDS = set(
    "age amount area balance cost count days distance duration height hours income length "  # noqa: SIM905
    "minutes months n num pct percent price qty quantity rate rating salary score seconds size "
    "speed temp temperature time total weight width year years".split()
)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_named_like_an_id(name: str) -> bool:
    words = " ".join(_words(name))
    return words in _THINGS or name.endswith(_ID_ENDINGS) or bool(_ID_NAME.search(words))


def may_be_an_id(name: str, values: Floats) -> bool:
    """Whole, not negative, often repeated, and not named like a quantity."""
    distinct = np.unique(values)
    is_whole = (distinct % 1 == 0).all() and distinct[0] >= 0
    repeats = 2 < len(distinct) <= 0.7 * len(values)
    return bool(is_whole and repeats and not _QUANTITY_WORDS.intersection(_words(name)))


def is_spread_like_ids(values: Floats) -> bool:
    """Ids cover their range evenly, and a frequent one may stand anywhere in it.

    A quantity has a shape: its values thin out in a tail, or its counts rise and fall.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 10:
        return False  # trees tell so few values apart in any case
    position = (distinct - distinct[0]) / np.ptp(distinct)
    is_even = (
        np.abs(position - np.linspace(0, 1, len(distinct))).max() < 0.05 + len(distinct) ** -0.5
    )
    # A one-way ANOVA of the log counts over five stretches of the range.
    stretches = np.array_split(np.log(counts), 5)
    between = sum(len(s) * (s.mean() - np.log(counts).mean()) ** 2 for s in stretches) / 4
    within = sum(len(s) * s.var() for s in stretches) / (len(distinct) - 5)
    return bool(is_even and between <= 6 * within + 1e-9)
