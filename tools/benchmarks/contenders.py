"""Ways of running a checkpoint. Each loads it, and returns the function that is timed."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import transformers

from coherence.models.base import ErrorBoundError, Reply, TaskSpec
from coherence.models.huggingface.checkpoint import Checkpoint
from coherence.models.huggingface.generation import MOST_TOKENS
from coherence.models.replies import read_answer
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.tasks.entailment import TwoWay
from coherence.tasks.qa import QuestionAnswering

Predict = Callable[[Sequence[Request]], Sequence[int | str | None]]
"""The index of each span's top class, or its answer."""
ON_GPU = torch.cuda.is_available()
BATCH_TOKENS = 1024


def outline(name: str, *, writes: bool = False, **options: Any) -> Checkpoint:
    task = QuestionAnswering("exact", "unicode", has_parts=False) if writes else TwoWay()
    return Checkpoint(name, TaskSpec(task), Settings(**options))


def checkpoint(name: str, **options: Any) -> Checkpoint:
    loaded = outline(name, **options)
    loaded.load(options.get("device"))
    return loaded


def replies_of(engine: Checkpoint, requests: Sequence[Request]) -> dict[int, Reply]:
    """As scoring gets them, without the cache."""
    try:
        batches = list(engine.answer(requests))
    except ErrorBoundError:
        batches = list(engine.answer(requests, may_reduce=False))
    return {index: reply for done in batches for index, reply in done.items()}


def top_classes(engine: Checkpoint, requests: Sequence[Request]) -> list[int | str | None]:
    replies = (reply for _, reply in sorted(replies_of(engine, requests).items()))
    return [int(np.argmax(reply.probs)) if reply.probs else reply.label for reply in replies]


def ours(name: str, **options: Any) -> Predict:
    return partial(top_classes, checkpoint(name, **options))


def in_fp32() -> Any:
    """A context in which the fast paths act as on a processor with no 16-bit instructions."""
    return patch("coherence.models.huggingface.fast.selection.reduced_precision", return_value=None)


def ours_in_fp32(name: str) -> Predict:
    engine = checkpoint(name)

    def predict(requests: Sequence[Request]) -> list[int | str | None]:
        with in_fp32():
            return top_classes(engine, requests)

    return predict


def pipeline(name: str) -> Predict:
    classify = transformers.pipeline("text-classification", name, dtype=torch.float32)
    index: Any = classify.model.config.label2id

    def predict(requests: Sequence[Request]) -> list[int]:
        pairs: Any = [{"text": text, "text_pair": other} for text, other in _pairs(requests)]
        return [index[answer["label"]] for answer in classify(pairs)]

    return predict


def cross_encoder(name: str, dtype: torch.dtype = torch.float32, **options: Any) -> Predict:
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(name, model_kwargs={"dtype": dtype})
    return lambda requests: list(model.predict(_pairs(requests), **options).argmax(axis=1).tolist())


def onnx_runtime(name: str) -> Predict:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    with TemporaryDirectory() as folder:
        session = onnxruntime.InferenceSession(_export(name, folder), providers=["CPUExecutionProvider"])
    return partial(_unpadded, name, lambda inputs: session.run(None, inputs)[0])


def open_vino(name: str) -> Predict:
    os.environ["CI"] = "true"  # which turns its telemetry off
    import openvino

    with TemporaryDirectory() as folder:
        model = openvino.Core().compile_model(
            _export(name, folder), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
        )
    return partial(_unpadded, name, lambda inputs: model(inputs)[0])


def harness(name: str, batch_size: int, *, writes: bool = False) -> Predict:
    """lm-evaluation-harness, given our prompts. It stops a reply at the end of its first line."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(name, batch_size=batch_size, dtype="float32", device="cuda" if ON_GPU else "cpu")
    prompt: Any = outline(name, writes=writes).encoder.prompt

    def asked(kind: str, requests: Sequence[Request], seconds: Iterable[Any]) -> Any:
        pairs = product(map(prompt.fill, requests), seconds)
        return getattr(model, kind)([Instance(kind, {}, pair, 0) for pair in pairs], disable_tqdm=True)

    def write(requests: Sequence[Request]) -> list[int | str | None]:
        limits = {"until": ["\n"], "max_gen_toks": MOST_TOKENS, "do_sample": False}
        return [read_answer(text).label for text in asked("generate_until", requests, [limits])]

    def classify(requests: Sequence[Request]) -> list[int]:
        scores = [score for score, _ in asked("loglikelihood", requests, prompt.words.values())]
        return list(np.reshape(scores, (len(requests), -1)).argmax(1).tolist())

    return write if writes else classify


def _pairs(requests: Sequence[Request]) -> list[tuple[str, str]]:
    return [(request.texts[0], request.questions["hypothesis"]) for request in requests]


def _export(name: str, folder: str) -> str:
    network = transformers.AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
    sample = dict(_tokenise(name, [("One two.", "Three."), ("Two one.", "Three.")], return_tensors="pt"))
    shapes = {key: {0: "batch", 1: "tokens"} for key in sample}
    path = Path(folder) / "model.onnx"
    torch.onnx.export(network.eval(), (), path, kwargs=sample, dynamic_shapes=shapes, verbose=False)
    return str(path)


def _tokenise(name: str, pairs: Sequence[tuple[str, str]], **options: Any) -> Any:
    return _tokenizer(name)(*map(list, zip(*pairs, strict=True)), return_attention_mask=False, **options)


def _unpadded(name: str, run: Callable[[dict[str, Any]], Any], requests: Sequence[Request]) -> list[int]:
    """Batches of one length, so that these runtimes waste nothing on padding either."""
    encoded = _tokenise(name, _pairs(requests))
    lengths = np.array([len(ids) for ids in encoded["input_ids"]])
    top = np.zeros(len(requests), dtype=int)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(alike, min(len(alike), -(-len(alike) * length // BATCH_TOKENS))):
            top[batch] = run(
                {key: np.array([rows[i] for i in batch]) for key, rows in encoded.items()}
            ).argmax(1)
    return list(top.tolist())


_tokenizer: Any = cache(transformers.AutoTokenizer.from_pretrained)
_TUNED = 256 if ON_GPU else 8

CLASSIFIERS: dict[str, Callable[[str], Predict]] = {
    "coherence --exact": partial(ours, exact=True),
    "coherence": ours,
    "coherence, fp32 only": ours_in_fp32,
    "CrossEncoder, defaults": cross_encoder,
    "CrossEncoder, tuned": partial(cross_encoder, batch_size=_TUNED),
    "CrossEncoder, tuned, bf16": partial(cross_encoder, dtype=torch.bfloat16, batch_size=_TUNED),
    "pipeline, defaults": pipeline,
    "ONNX Runtime": onnx_runtime,
    "OpenVINO": open_vino,
}
ON_CPU_ONLY = ("ONNX Runtime", "OpenVINO")


def language_models(*, writes: bool) -> dict[str, Callable[[str], Predict]]:
    sizes = (16, 64, 256) if ON_GPU else (8, 16, 32, 64) if writes else (1, 4, 8, 16)
    return {
        "coherence --exact": partial(ours, writes=writes, exact=True),
        "coherence": partial(ours, writes=writes),
        **{f"harness, batch {size}": partial(harness, batch_size=size, writes=writes) for size in sizes},
    }
