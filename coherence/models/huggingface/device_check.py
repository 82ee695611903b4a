"""Run every path on this machine's device, with small random networks, so that nothing is downloaded."""

import platform
from collections.abc import Iterator
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from coherence import __version__
from coherence.errors import CoherenceError
from coherence.models.base import TaskSpec
from coherence.models.huggingface.backend import package_versions
from coherence.models.huggingface.checkpoint import Checkpoint
from coherence.models.huggingface.devices import dtype_name, reduced_precision, restoring_random_state
from coherence.models.huggingface.fast.selection import TOLERANCE, check_each
from coherence.models.huggingface.loading import quietly
from coherence.models.precision import Logits, gap
from coherence.options.settings import Settings
from coherence.schemas.labels import THREE_WAY
from coherence.schemas.predictions import Request, Span
from coherence.tasks.entailment import TwoWay
from coherence.tasks.qa import QuestionAnswering


class Case(NamedTuple):
    family: str
    head: str
    work: str

    @property
    def is_question(self) -> bool:
        return self.work.endswith("answers")


CASES = (
    *(
        Case(family, "SequenceClassification", "classes")
        for family in ("roberta", "distilbert", "deberta-v2", "modernbert", "bart", "albert")
    ),
    Case("roberta", "QuestionAnswering", "extracted answers"),
    *(
        Case(family, head, work)
        for family, head in (("llama", "CausalLM"), ("t5", "Seq2SeqLM"))
        for work in ("label words", "written answers")
    ),
)
_SPECIALS = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>"}
_WIDTH = 128
"""Two heads of 64, a size that flash attention takes."""


class PathChecked(NamedTuple):
    model: str
    path: str
    dtype: str
    difference: float | None
    """The largest, in logits. The eager pass is compared with the CPU's, and the others with it."""
    failure: str | None


def describe(device: torch.device) -> dict[str, str]:
    """What a bug report needs. It names no user, host or folder."""
    found = {"coherence": __version__, "python": platform.python_version(), "system": platform.platform()}
    found |= package_versions() | {"torch": str(torch.__version__)}  # only this names the build
    found["processor"] = str(torch.cpu.get_capabilities().get("cpu_name"))
    found |= {"instructions": torch.backends.cpu.get_cpu_capability(), "device": str(device)}
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        found["gpu"] = f"{card.name}, capability {card.major}.{card.minor}, {card.total_memory >> 20:,} MiB"
        found["cuda"] = str(torch.version.cuda)
    narrow = reduced_precision(device)
    return found | {"16 bits": dtype_name(narrow) if narrow else "not used"}


def check_paths(device: torch.device) -> Iterator[PathChecked]:
    for case in CASES:
        model = f"{case.family}, {case.work}"
        with TemporaryDirectory() as folder, quietly():
            _save(case, folder)
            try:
                for path, dtype, result in _check(case, folder, device):
                    failure = result if isinstance(result, str) else None
                    difference = None if isinstance(result, str) else result
                    yield PathChecked(model, path, dtype_name(dtype), difference, failure)
            except (CoherenceError, RuntimeError) as error:
                yield PathChecked(model, "stock", "float32", None, str(error))


def _check(case: Case, folder: str, device: torch.device) -> Iterator[tuple[str, torch.dtype, float | str]]:
    loaded = _loaded(case, folder, device)
    eager, spans = loaded.paths.precise, loaded.encoder.encode(_requests(case))

    def logits_of(one: Checkpoint) -> list[Logits]:
        return one.batcher.logits(one.paths.precise.for_check(), spans)

    if device.type != "cpu":
        error = max(map(gap, logits_of(loaded), logits_of(_loaded(case, folder, torch.device("cpu")))))
        yield eager.name, torch.float32, error if error <= TOLERANCE else f"it differs by {error:.2g}"
    # Rounding may move the best answer to other tokens, so only scores are compared in 16 bits.
    narrow = None if case.is_question else reduced_precision(device)
    for dtype in filter(None, (torch.float32, narrow)):
        yield from ((path, dtype, result) for path, result in check_each(eager, spans, loaded.batcher, dtype))


def _loaded(case: Case, folder: str, device: torch.device) -> Checkpoint:
    task = QuestionAnswering("exact", "unicode", has_parts=False) if case.is_question else TwoWay()
    loaded = Checkpoint(folder, TaskSpec(task), Settings(device=str(device)))
    loaded.load(str(device))
    return loaded


def _requests(case: Case) -> list[Request]:
    """Spans of mixed lengths, some of which start alike."""
    text = "".join(Random(0).choices("abcdefgh ", k=200))
    questions = {"question": "Is it so?"} if case.is_question else {"hypothesis": "It is so."}
    name = "context" if case.is_question else "premise"
    ends = [(0, 9), (0, 150), (0, 160), (40, 200), (90, 130), (100, 140)]
    return [Request(str(i), Span(0, 0), (text[a:b],), questions, name) for i, (a, b) in enumerate(ends)]


def _save(case: Case, folder: str) -> None:
    tokens = [*_SPECIALS.values(), *sorted(pre_tokenizers.ByteLevel.alphabet())]
    by_byte = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    by_byte.pre_tokenizer, by_byte.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    if case.head != "CausalLM":
        by_byte.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    transformers.PreTrainedTokenizerFast(tokenizer_object=by_byte, **_SPECIALS).save_pretrained(folder)
    config = random_config(case.family, layers=2, width=_WIDTH, vocabulary=len(tokens))
    config.initializer_range = config.init_std = 0.08  # enough for a wrong mask to show in the logits
    if case.head == "QuestionAnswering":
        config.num_labels = 2
    with restoring_random_state(torch.device("cpu")):
        torch.default_generator.manual_seed(0)
        getattr(transformers, f"AutoModelFor{case.head}").from_config(config).save_pretrained(folder)


def random_config(family: str, *, layers: int, width: int, vocabulary: int) -> Any:
    """An NLI model's, of the family's usual proportions."""
    heads, inner = width // 64, 4 * width
    usual = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": layers}
    usual |= {"num_attention_heads": heads, "max_position_embeddings": 1026}
    stack = {"layers": layers, "attention_heads": heads, "ffn_dim": inner}
    shapes: dict[str, dict[str, Any]] = {
        "bart": {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in stack.items()}
        | {"d_model": width},
        "deberta-v2": usual
        | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 256}
        | {"share_att_key": True, "position_biased_input": False, "pooler_hidden_size": width},
        "distilbert": {"dim": width, "hidden_dim": inner, "n_layers": layers, "n_heads": heads},
        "modernbert": usual | {"cls_token_id": 0, "sep_token_id": 2},
        "t5": {"d_model": width, "d_ff": inner, "num_layers": layers, "num_heads": heads}
        | {"decoder_start_token_id": 1},
    }
    return transformers.AutoConfig.for_model(
        family,
        **shapes.get(family, usual),
        **{"vocab_size": vocabulary, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2},
        id2label=dict(enumerate(THREE_WAY)),
        label2id={name: index for index, name in enumerate(THREE_WAY)},
    )
