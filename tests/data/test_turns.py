import pytest

from tests.data.support import split

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.mark.parametrize(
    "turns",
    [
        ["#Person1#: I missed the bus. Can you drive me?", "#Person2#: Sorry. My car is at the garage."],
        ["At home.", "Dr. Lee: Sit. Now.\nplease", "Ann: No."],
        ["Анна: Привет. Как дела?", "Борис: Хорошо. Спасибо.", "Анна: Отлично."],
        ["[10:01] ann: hi all. Morning", "[10:02] bob: hey. Up", "[10:02] ann: not much"],
        ["12/03/21, 10:01 - Ann Lee: On? Tell me.", "12/03/21, 10:02 - +44 7700 900123: Yes. At five."],
        ["<ann> It broke. Again.", "<bob> Reboot. Retry.", "<ann> Done."],
        ["**User:** Plan a trip. Now.", "**Assistant:** Sure.\nMorning: museum.\nEvening: dinner."],
        ["Q. Where were you? Be exact.", "A. At home. Asleep."],
        ["Ann Lee  0:03\nWe start. Welcome.", "Bob  0:09\nGood. Glad.", "Ann Lee  0:12\nSo."],
        ["Ross (smiling): Come in. Sit.", "Rachel: Later.\n[Door shuts]\nNote: she runs.", "Ross: Fine."],
        [
            "LEE: Why go? Say.",
            "MRS. O'NEIL: " + "We walked far. " * 30 + "So.",
            "LEE: And?",
            "MRS. O'NEIL: Home.",
        ],
    ],
)
def test_a_dialogue_with_a_turn_on_each_line(turns):
    assert split("\n".join(turns)) == [turns]


@pytest.mark.parametrize(
    ("turns", "gap"),
    [
        (["A: Tea?", "B: No. Never.", "A: Fine."], " "),
        (["#Person1#: Tea? Hot.", "#Person2#: No. Never."], " "),
        (["张三：你好。你去哪儿？", "李四：我去学校。很远。", "张三：再见。"], ""),  # noqa: RUF001
    ],
)
def test_a_dialogue_on_one_line(turns, gap):
    assert split(gap.join(turns)) == [turns]


@pytest.mark.parametrize("gap", ["\n", " "])
@pytest.mark.parametrize(
    "headings",
    [
        ["Background", "Methods", "Results"],
        ["Methods", "Results", "Methods", "Results"],
        ["HINTERGRUND", "METHODEN", "ERGEBNISSE"],
        ["Patient", "History", "Plan"],
        ["Step 1", "Step 2"],
    ],
)
def test_headings_are_no_speakers(headings, gap):
    (units,) = split(gap.join(f"{heading}: Bees fly. Wind blows." for heading in headings))
    assert units == [unit for heading in headings for unit in (f"{heading}: Bees fly.", "Wind blows.")]


def test_a_paper_and_a_dialogue_as_users_bring_them(convert):
    (paper,), (chat,) = convert("headings.json"), convert("hash-tags.jsonl")
    assert (len(paper["units"]), paper["evidence"], len(chat["units"])) == (7, [[3]], 2)


def test_the_whole_file_tells_speakers_from_headings():
    def sizes(*orders):
        texts = (
            "\n".join(f"{name}: Room {n} is big. It is warm." for name in order)
            for n, order in enumerate(orders)
        )
        return [len(units) for units in split(*texts)]

    assert sizes(["Tom", "Ann"], ["Tom", "Ann"]) == [4, 4]
    assert sizes(["Tom", "Ann"], ["Ann", "Tom"], ["Eve", "Max"]) == [2, 2, 2]
    assert sizes(["A", "B"], ["Place", "Food"], ["Place", "Food"], ["Summary"]) == [2, 4, 4, 2]
    assert sizes(["Cause", "Cure", "Cause"], *[["Summary"]] * 10)[0] == 6
