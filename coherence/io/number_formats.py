"""The text that a spreadsheet shows for a number or a date, by its format code (ECMA-376, 18.8.31)."""

import datetime
import operator
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|y+|m+|d+|h+|s+|e[+-]|.', re.IGNORECASE)
_CONDITION = re.compile(r"\[([<>=]+) *(-?[\d.]+)\]")
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "=": "eq", "<>": "ne"}
_DIGITS = {"0": "0", "#": "", "?": ""}
"""The places for a digit, and what each shows where it has none."""
_READERS_OWN = re.compile(r"^(?:mm-dd-yy|m/d/yy h:mm)$|\[\$-(?:F800|F400|x-sys)", re.IGNORECASE)
"""These dates are shown as the reader's computer is set up."""
_OTHER_LANGUAGE = re.compile(r"\[\$-(?![0-9a-f]*09\]|en\b).*(?:mmm|ddd)", re.IGNORECASE)
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_EPOCH = datetime.datetime(1899, 12, 30)


def shown(value: object, code: str) -> str:
    try:
        return _shown(value, code)
    except ArithmeticError:  # a malformed code, or a value that no spreadsheet holds
        return str(value)


def _shown(value: object, code: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(Decimal(value if isinstance(value, int) else f"{value:.15g}"), code).strip()
    if not isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    if _READERS_OWN.search(code) or _OTHER_LANGUAGE.search(code) or code == "General":
        return str(value).removesuffix(" 00:00:00")
    return _moment(value, _sections(code)[0]).strip()


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    """Colours, conditions and padding show nothing."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')


def _number(value: Decimal, code: str) -> str:
    """Sections are for positive numbers, negative ones and zero, unless they have conditions."""
    sections = [tokens for tokens in _sections(code)[:3] if "@" not in tokens] or [["General"]]
    usual = {1: [""], 2: ["[>=0]", ""], 3: ["[>0]", "[<0]", ""]}[len(sections)]
    chosen = len(sections) - 1
    for index, tokens in reversed(list(enumerate(sections))):
        test = _CONDITION.search("".join(tokens) + usual[index])
        if test and getattr(operator, _COMPARISONS.get(test[1], "eq"))(value, Decimal(test[2])):
            chosen = index
    text = _unsigned(abs(value), sections[chosen])
    has_own_sign = chosen == 1 and not _CONDITION.search(code)
    return f"-{text}" if value < 0 and not has_own_sign and re.search("[1-9]", text) else text


def _unsigned(value: Decimal, tokens: Sequence[str]) -> str:
    lowered = [token.casefold() for token in tokens]
    if "general" in lowered or _DIGITS.keys().isdisjoint(tokens):
        digits = f"{value:f}".removesuffix(".0")
        return "".join(digits if token.casefold() == "general" else _literal(token) for token in tokens)
    value *= 100 ** tokens.count("%")
    if at := next((index for index, token in enumerate(lowered) if token in ("e+", "e-")), None):
        places = sum(token in _DIGITS for token in tokens[: [*tokens[:at], "."].index(".")]) or 1
        rounded = Context(prec=sum(token in _DIGITS for token in tokens[:at]) or 1).plus(value)
        exponent = rounded.adjusted() // places * places if value else 0
        sign = "-" if exponent < 0 else "+" * (lowered[at] == "e+")
        mantissa = _fixed(value.scaleb(-exponent), tokens[:at])
        return f"{mantissa}E{sign}{_fixed(Decimal(abs(exponent)), tokens[at + 1 :])}"
    if fraction := re.fullmatch(r"([#0]+ +)?[?#0]+/(?:([1-9]\d*)|([?#0]+))", "".join(map(_literal, tokens))):
        whole, part = divmod(Fraction(value), 1) if fraction[1] else (0, Fraction(value))
        below = int(fraction[2] or part.limit_denominator(10 ** len(fraction[3]) - 1).denominator)
        above = round(part * below)
        if fraction[1] and above in (0, below):
            return str(whole + above // below)
        return f"{whole or ''} {above}/{below}"
    return _fixed(value, tokens)


def _fixed(value: Decimal, tokens: Sequence[str]) -> str:
    places = [index for index, token in enumerate(tokens) if token in _DIGITS] or [0]
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = [i for i in places if i < point], [i for i in places if i > point]
    commas = [index for index, token in enumerate(tokens) if token == "," and index > places[0]]
    value /= 1000 ** sum(index > places[-1] for index in commas)
    rounded = value.quantize(Decimal(1).scaleb(-len(after)), ROUND_HALF_UP, Context(prec=400))
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole, decimals = whole.lstrip("0"), decimals.rstrip("0")

    texts = dict.fromkeys(commas, "")
    texts |= {index: decimals[n : n + 1] or _DIGITS[tokens[index]] for n, index in enumerate(after)}
    if not before:
        texts[point] = f"{whole}."
    elif any(index < before[-1] for index in commas):
        whole = whole.zfill(sum(tokens[index] == "0" for index in before))
        texts |= dict.fromkeys(before, "") | {before[-1]: re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", whole)}
    else:  # a digit to each place, as in 000-0000, and any more to the first
        for index in reversed(before):
            whole, digits = ("", whole) if index == before[0] else (whole[:-1], whole[-1:])
            texts[index] = digits or _DIGITS.get(tokens[index], "")
    return "".join(texts.get(index, _literal(token)) for index, token in enumerate(tokens))


def _moment(value: datetime.date | datetime.time | datetime.timedelta, tokens: Sequence[str]) -> str:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_EPOCH, value)
    elif isinstance(value, datetime.timedelta):
        value = _EPOCH + value
    elif not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    codes = [token.casefold() for token in tokens]
    decimals = codes.count("0")
    moment = value + datetime.timedelta(seconds=0.5 / 10**decimals)
    seconds, half = int((moment - _EPOCH).total_seconds()), "PM" if moment.hour >= 12 else "AM"
    hour = (moment.hour % 12 or 12) if {"am/pm", "a/p"} & set(codes) else moment.hour
    month, day = _MONTHS.split()[moment.month - 1], _DAYS.split()[moment.weekday()]
    names = {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": day[:3], "dddd": day}
    names |= {"y": f"{moment:%y}", "yy": f"{moment:%y}", "am/pm": half, "a/p": half[0]}
    numbers = {"y": moment.year, "m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    elapsed = {"h": seconds // 3600, "m": seconds // 60, "s": seconds}
    kinds = {i: found[1] for i, code in enumerate(codes) if (found := re.fullmatch(r"\[?([ymdhs])+]?", code))}
    order, fraction, texts = "".join(kinds.values()), iter(f"{moment.microsecond:06}"), []
    for index, code in enumerate(codes):
        if code in names or index not in kinds:
            texts.append(names.get(code) or (next(fraction, "0") if code == "0" else _literal(tokens[index])))
            continue
        n, kind = list(kinds).index(index), kinds[index]
        is_minute = kind == "m" and (order[:n].endswith("h") or order[n + 1 :].startswith("s"))
        number = elapsed.get(kind, 0) if code[0] == "[" else moment.minute if is_minute else numbers[kind]
        texts.append(str(number).zfill(len(code.strip("[]"))))
    return "".join(texts)
