from pathlib import Path

import pytest

import coherence
from coherence import CoherenceError
from tests import tiny
from tests.models.support import model_of

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.mark.parametrize(
    ("start", "history", "end"),
    [
        ("<think>\n", "", "bot<think>\n</think>\n\n"),
        ("[THINK]", "", "bot[THINK]\n[/THINK]\n\n"),
        ("<think></think>", "", "bot<think></think>"),
        ("", "<|channel|>final<|message|>", "bot<|channel|>final<|message|>"),
        ("<|START_THINKING|>", "", None),
    ],
)
def test_label_words_are_never_read_inside_a_thought(start, history, end, dialogues):
    template = f"{{{{ messages[0].content }}}}</s>bot{{% if add_generation_prompt %}}{{{{ {start!r} }}}}"
    template += f"{{% else %}}{history}{{{{ messages[1].content }}}}{{% endif %}}"
    folder = tiny.save(
        Path("model"), tiny.network("llama", "CausalLM"), tiny.tokenizer(chat_template=template)
    )
    if end is None:
        with pytest.raises(CoherenceError, match="inside its thinking"):
            coherence.score(dialogues, folder)
    else:
        assert model_of(coherence.score(dialogues, folder))["prompt"].endswith(end)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "{premise}?"}, "must hold {premise} and {hypothesis}"),
        ({"prompt": "{premise} {hypothesis} {label}"}, "must hold"),
        ({"prompt": "{premise} {hypothesis} {"}, "other braces"),
        ({"label_words": {"entailment": "no"}}, "same word"),
        ({"label_words": {"entailment": "the", "not_entailment": "the end"}}, "one label word starts with"),
        ({"label_words": {"yes": "Y"}}, "'yes' is not a class"),
        ({"labels": "entailment,not_entailment"}, "takes `label_words=`"),
    ],
)
def test_a_question_that_cannot_be_right_is_refused(options, message, dialogues, folder):
    with pytest.raises(CoherenceError, match=message):
        coherence.score(dialogues, tiny.save(folder, tiny.network("llama", "CausalLM")), **options)
