"""Real architectures with a few random weights, and a tokenizer built on the spot. No network is needed."""

from functools import cache

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from tests.support import ROOT

NLI = ("entailment", "neutral", "contradiction")
SPECIALS = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
VOCABULARY = 600

_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
_SEQ2SEQ = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "init_std": 0.3}
_OWN_SIZES = {
    "bart": _SEQ2SEQ | {"encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "decoder_start_token_id": 2},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2},
    "t5": {
        "d_model": 32,
        "d_kv": 16,
        "d_ff": 64,
        "num_layers": 2,
        "num_heads": 2,
        "decoder_start_token_id": 1,
    },
    "deberta-v2": _SIZES
    | {"pooler_hidden_size": 32, "relative_attention": True, "pos_att_type": ["p2c", "c2p"]}
    | {"position_buckets": 16, "share_att_key": True, "position_biased_input": False},
    "modernbert": _SIZES | {"local_attention": 16, "cls_token_id": 0, "sep_token_id": 2},
    "llama": _SIZES | {"num_key_value_heads": 1},
    "mistral": _SIZES | {"num_key_value_heads": 1},
}


@cache
def _trained():
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer, bpe.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=[*SPECIALS.values()],
        initial_alphabet=alphabet,
        show_progress=False,
    )
    bpe.train([str(path) for path in sorted(ROOT.glob("annotations/starter-*.jsonl"))], trainer)
    return bpe.to_str()


def tokenizer(framed=True, **changes):
    """`framed` puts <s> and </s> around the texts, as an encoder's tokenizer does."""
    bpe = Tokenizer.from_str(_trained())
    if framed:
        bpe.post_processor = processors.TemplateProcessing(
            single="<s> $A </s>", pair="<s> $A </s> $B:1 </s>:1", special_tokens=[("<s>", 0), ("</s>", 2)]
        )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=bpe, **SPECIALS | changes)


def network(architecture="bert", head="SequenceClassification", labels=NLI, seed=0, **changes):
    options = {"vocab_size": VOCABULARY, "initializer_range": 0.3, "bos_token_id": 0, "pad_token_id": 1}
    options |= {"eos_token_id": 2, **_OWN_SIZES.get(architecture, _SIZES), **changes}
    if head == "SequenceClassification":
        options |= {
            "id2label": dict(enumerate(labels)),
            "label2id": {name: i for i, name in enumerate(labels)},
        }
    config = transformers.AutoConfig.for_model(architecture, **options)
    torch.manual_seed(seed)
    return getattr(transformers, f"AutoModelFor{head}").from_config(config).eval()


def save(folder, model, words=None):
    model.save_pretrained(folder)
    (words or tokenizer()).save_pretrained(folder)
    return folder


@torch.no_grad()
def stock_probabilities(model, words, frame, **options):
    """What plain transformers gives on each row of a run's frame, one at a time."""
    pairs = zip(frame.premise, frame.hypothesis, strict=True)
    inputs = [words(*pair, return_tensors="pt", split_special_tokens=True, **options) for pair in pairs]
    return torch.cat([model(**one).logits for one in inputs]).softmax(-1).numpy()
