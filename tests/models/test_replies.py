import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.models.replies import GeneratedToken, parse, probabilities, read_answer


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("yes", 0),
        (" No, because", 1),
        ('The answer is "No".', 1),
        ("<think>Yes? Hm.</think>\nNo", 1),
        ("Nothing says so", None),
        ("There is no doubt", None),
        ("Yes or No?", None),
        ("<think>Yes", None),
        ("", None),
    ],
)
def test_parsing(text, index):
    assert getattr(parse(text, ["Yes", "No"]), "word", None) == index


def test_words_that_start_with_the_same_token_are_told_by_the_whole_reply():
    words, position = ["very good", "very bad", "bad"], GeneratedToken("very", [("very", -0.1), ("bad", -3)])
    assert probabilities("very bad", parse("very bad", words), [position], words) is None


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("No way to tell", None),
        ("No-one knows.", None),
        ("Yes? Let me think", None),
        ("Yes and no.", None),
        ("Yes/No", None),
        ("No, wait. Yes.", None),
        ("I cannot say whether the answer is yes.", None),
        ("The answer is not Yes.", None),
        (r"\boxed{Yes} or \boxed{No}", None),
        ("[THINK]No.", None),
        ("Yes, there is no doubt.", "Yes"),
        ("No - he has a cat", "No"),
        ("Yes it does", "Yes"),
        ("Yes\nHe says so", "Yes"),
        (r"\boxed{Yes}", "Yes"),
        (r"He has one, so $\boxed{\text{Yes}}$", "Yes"),
        ("Final answer: Yes", "Yes"),
        ("No, at first sight.\n**Final Answer:** Yes", "Yes"),
        ("He says so. Therefore, the answer is yes.", "Yes"),
        ("He has a cat.\n\n**No**", "No"),
        ('{"answer": "No"}', "No"),
        ("<answer>No</answer>", "No"),
        ("\u201cYes\u201d.", "Yes"),
        ("\u2018No\u2019", "No"),
        ("«Yes»", "Yes"),
        ("Story 2 is more plausible.", "2"),
        ("Story 1 is absurd.", None),
        ("Story 1: Mia left her bike", None),
        ("1. Mia left.\n2. It rained.", None),
        ("1.5", None),
        ("Neither story is more plausible", "Neither"),
    ],
)
def test_a_reply_counts_only_where_it_has_one_reading(text, word):
    words = ["Yes", "No", "1", "2", "Neither"]
    found = parse(text, words)
    assert (found and words[found.word]) == word


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (" Ghent\nQuestion: where else?", "Ghent"),
        ('The answer is "Ghent"', "Ghent"),
        ("It says so.\n**Answer:** Ghent", "Ghent"),
        ("Final answer:\n\n-3", "-3"),
        ("<think>unanswerable?</think>\nGhent", "Ghent"),
        ("Answers to Nothing", "Answers to Nothing"),
        ("No", "No"),
        ("invalid", "Invalid"),
        ("Unanswerable.", None),
        ("The question is unanswerable from this text", None),
        ("I don\u2019t know.", None),
        ("Ghent\nQuestion: When?\nAnswer: 1901", "Ghent"),
        ("According to the text:\n\nGhent", "Ghent"),
        (r"\boxed{Ghent} or \boxed{Bruges}", "invalid"),
        (r"\boxed{25\%}", "25%"),
        (r"\boxed{\text{New}\ \text{York}}", "New York"),
        ("\u2018Ida\u2019s mill\u2019", "Ida\u2019s mill"),
        ('"Ida" and "Tom"', '"Ida" and "Tom"'),
        ("$5", "$5"),
        ('{"answer": ["Ghent"]}', "Ghent"),
        ('{"answer": null}', None),
        ('{"answer": 0}', "0"),
        ("A*", "A*"),
        ("Unanswerable\u2014the text does not say.", None),
        ("Not mentioned in the text.", None),
        ("Not specified", None),
        ("Her birthplace isn't stated in the passage.", None),
        ("The text does not say where she was born.", None),
        ("I'm sorry, but the passage doesn't mention it.", None),
        ("Based on the given text, there is no information about that.", None),
        ("It cannot be determined from the context.", None),
        ("Not enough information", None),
        ("N/A", None),
        ("The text does not say, but probably Ghent", "The text does not say, but probably Ghent"),
        ("not given a trial", "not given a trial"),
        ("It does not float", "It does not float"),
        ("I Don't Know Why", "I Don't Know Why"),
        ("None", "None"),
        ("<think>Ghent", "invalid"),
        ("", "invalid"),
    ],
)
def test_reading_a_reply(reply, answer):
    assert read_answer(reply).label == answer


@pytest.mark.parametrize(
    ("inner", "answer"), [("Ghent", "Ghent"), ("unanswerable", None), ("not stated", None)]
)
@pytest.mark.parametrize(
    "frame",
    [
        r"\boxed{@}",
        r"\boxed{\text{@}}",
        "She was born there.\n\nThe final answer is $\\boxed{\\textbf{@}}$.",
        "<answer>@</answer>",
        "Let me see.\n<answer>\n@\n</answer>",
        "\u201c@\u201d.",
        "'@'",
        "「@」。",
        "**Answer: @**",
        'Answer: **"@"**.',
        "`@`",
        "```text\n@\n```",
        '```json\n{"Answer": "@"}\n```',
    ],
)
def test_an_answer_is_read_inside_any_frame(frame, inner, answer):
    reply = read_answer(frame.replace("@", inner))
    assert (reply.label, reply.unparsed) == (answer, None)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Ghent\nShe was", "Ghent"),
        (r"\boxed{Ghent}, since", "Ghent"),
        ("She was born in", "invalid"),
        ("The answer is:\n", "invalid"),
        ("<answer>\nGhe", "invalid"),
        ("<think>\nGhent\n", "invalid"),
    ],
)
def test_a_cut_reply_counts_only_if_its_answer_had_ended(text, answer):
    assert read_answer(text, cut_off=True).label == answer


@given(st.lists(st.sampled_from([*"\"'*`{}$\\:\n a1", "\\boxed{", "<answer>", "Answer:"])).map("".join))
def test_any_reply_gives_one_line_or_a_reason(text):
    reply = read_answer(text)
    assert bool(reply.unparsed) == (reply.label == "invalid")
    assert "\n" not in (reply.label or "")
