"""Units, as engineers and loggers spell them."""

import math
import re
from functools import lru_cache

_LENGTHS = {"m": 1, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
UNITS: dict[str, dict[str, float]] = {
    "deflection": _LENGTHS,
    "strain": {
        "m/m": 1,
        "strain": 1,
        "%": 1e-2,
        "mm/m": 1e-3,
        "um/m": 1e-6,
        "microstrain": 1e-6,
        "ue": 1e-6,
    },
    "tilt": {
        "rad": 1,
        "mrad": 1e-3,
        "urad": 1e-6,
        "mm/m": 1e-3,
        "deg": math.pi / 180,
        "arcmin": math.pi / 10_800,
        "arcsec": math.pi / 648_000,
    },
    "temperature": {"degC": 1, "K": 1, "degF": 5 / 9},
    "acceleration": {f"{unit}/s^2": size for unit, size in _LENGTHS.items()}
    | {"g": 9.80665, "mg": 9.80665e-3, "ug": 9.80665e-6, "Gal": 1e-2},
}
"""The SI size of each unit of the quantities that models use. Temperatures are held in °C."""
_KINDS: list[dict[str, float]] = [
    *UNITS.values(),
    {"mN": 1e-3, "N": 1, "kN": 1e3, "MN": 1e6, "lbf": 4.4482216152605, "kip": 4448.2216152605},
    {"mPa": 1e-3, "Pa": 1, "hPa": 1e2, "kPa": 1e3, "MPa": 1e6, "N/mm^2": 1e6}
    | {"mbar": 1e2, "bar": 1e5, "psi": 6894.757293168, "ksi": 6894757.293168},
    {"m/s": 1, "mm/s": 1e-3, "km/h": 1 / 3.6, "mph": 0.44704, "knot": 1852 / 3600},
    {"V": 1, "mV": 1e-3, "uV": 1e-6},
    {"A": 1, "mA": 1e-3},
    {"Hz": 1, "kHz": 1e3},
]
"""Units that convert into each other."""
FREEZING = {"K": 273.15, "degF": 32}

_SIGNS = str.maketrans(
    {"μ": "u", "ε": "e", "²": "2", "°": "deg", "º": "deg", "⁻": "-", "℃": "degc"}
    | dict.fromkeys("^ _·*")
)
_WORDS = {
    "milli": "m",
    "microns?": "um",
    "micro": "u",
    "centi(?!grade)": "c",
    "kilo": "k",
    "met(?:er|re)s?": "m",
    "inch(?:es)?": "in",
    "f(?:oo|ee)t": "ft",
    "volts?": "v",
    "newtons?": "n",
    "radians?": "rad",
    "degrees?": "deg",
    "sec(?:ond)?s?": "s",
    "per(?!cent)": "/",
    "strains": "strain",
    "celsius|centigrade": "c",
    "fahrenheit": "f",
    "/s/s|s-2": "/s2",
}


def _plain(unit: str) -> str:
    plain = unit.casefold().translate(_SIGNS)
    for word, symbol in _WORDS.items():
        plain = re.sub(word, symbol, plain)
    return plain


# Where only the letter case tells two units apart, the later one is meant unless it is exact.
_SPELLINGS = {_plain(unit): unit for kind in _KINDS for unit in kind} | {
    **dict.fromkeys(["c", "oc", "cel"], "degC"),
    **dict.fromkeys(["ppm", "ustr", "ueps", "uin/in"], "microstrain"),
    **dict.fromkeys(["/", "mm/mm", "in/in"], "m/m"),
    **dict.fromkeys(["percent", "%rh", "rh%"], "%"),
    **{"f": "degF", "kelvin": "K", "mstrain": "mm/m", '"': "in"},
    **{"kips": "kip", "knots": "knot", "kph": "km/h"},
}
_RAW = {"", "-", "none", "unitless", "V", "mV", "uV", "mv/v", "v/v", "mA", "Hz", "count", "counts"}
_RAW |= {"digits", "eu"}  # Of vibrating wires, and UFF's "engineering units".


@lru_cache(4096)
def symbol(unit: str) -> str:
    """Give one spelling for all of a unit's."""
    if any(unit in kind for kind in _KINDS):
        return unit
    plain = _plain(unit)
    return _SPELLINGS.get(plain, plain.capitalize() if re.match("M[A-Z]", unit) else plain)


def is_raw(unit: str) -> bool:
    """A logger's own units say nothing of the quantity: a sensor's `scale` converts them."""
    return symbol(unit) in _RAW


def is_unit(text: str) -> bool:
    return len(text) < 40 and any(symbol(text) in kind for kind in _KINDS)


def conversion(unit: str, to: str) -> tuple[float, float] | None:
    """Give the factor and shift between two units, if they measure the same."""
    given, wanted = symbol(unit), symbol(to)
    for kind in _KINDS:
        if given in kind and wanted in kind:
            factor = kind[given] / kind[wanted]
            return factor, FREEZING.get(wanted, 0) - FREEZING.get(given, 0) * factor
    return (1, 0) if given == wanted or given in _RAW else None
