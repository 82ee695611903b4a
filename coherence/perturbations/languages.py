"""What differs between languages: scripts, function words, and sentences about nothing in particular."""

# ruff: noqa: RUF001 (the Cyrillic is meant)

import unicodedata
from collections.abc import Sequence

_FUNCTION_WORDS = {
    "en": """
        a an the this that these those each every either neither some any no all both few many much more most
        less least several such other another own same i me my mine myself you your yours yourself yourselves
        he him his himself she her hers herself it its itself we us our ours ourselves they them their theirs
        themselves one someone somebody something anyone anybody anything everyone everybody everything nobody
        nothing none who whom whose which what whoever whatever when where why how there here then now be am
        is are was were been being have has had having do does did can cannot could may might must shall
        should will would ought not never nor and or but so yet if unless because although though while
        whereas whether than as since until till once about above across after against along among around at
        before behind below beneath beside between beyond by despite down during except for from in inside
        into near of off on onto out outside over per through throughout to toward towards under up upon via
        with within without also just only even too very 's 're 've 'll 'd 'm
    """,
    "ru": """
        я меня мне мной ты тебя тебе тобой он его ему им него нему ним нем она ее ей нее ней оно мы нас нам
        нами вы вас вам вами они их ими них ними себя себе собой мой моя мое мои твой твоя твое твои наш наша
        наше наши ваш ваша ваше ваши свой своя свое свои своего своей своих своим свою этот эта это эти этого
        этой этому этим этом эту этих тот та то те того той тому тем том ту тех весь вся все всего всей всем
        всех всю кто кого кому кем ком что чего чему чем который которая которое которые которого которой
        которому которым котором которую которых какой какая какие такой такая такие где куда откуда когда
        почему зачем как так там тут здесь тогда никто ничто ничего никогда быть был была было были есть будет
        будут буду в во на с со к ко у о об обо от до из за по при про для без над под перед между через после
        около среди против и а но или либо да если чтобы хотя потому поэтому пока однако также тоже не ни нет
        ли же бы вот лишь только даже уже еще ведь очень
    """,
}
_UNRELATED = {
    "en": (
        "Granite is an igneous rock.",
        "Saturn has rings of ice.",
        "A hexagon has six sides.",
        "Copper conducts heat.",
    ),
    "ru": (
        "Гранит является горной породой.",
        "Сатурн окружён кольцами.",
        "Шестиугольник имеет шесть сторон.",
        "Медь проводит тепло.",
    ),
}
_SCRIPTS = {"en": "LATIN", "ru": "CYRILLIC"}


def code(language: str) -> str:
    """`ru-RU` is `ru`."""
    return language.strip().casefold().replace("_", "-").partition("-")[0]


def mismatch(language: str, words: Sequence[str]) -> str | None:
    """An error message if the words are in another script, which would look like uninflected text."""
    script = _SCRIPTS.get(code(language))
    names = [unicodedata.name(word[0], "") for word in words[:5000] if word[0].isalpha()]
    if script is None or 2 * sum(name.startswith(script) for name in names) >= len(names):
        return None
    return (
        f'the text is not in the script of the language {language!r}; pass `language=`, as in `language="ru"`'
    )


def function_words(language: str) -> frozenset[str]:
    """Written without ё. Empty for a language that has no list."""
    return frozenset(_FUNCTION_WORDS.get(code(language), "").split())


def unrelated_sentences(language: str) -> tuple[str, ...]:
    return _UNRELATED.get(code(language), ())
