"""Models whose fault is known. Each takes the examples and a seed, and gives P(entailment) by span."""

from random import Random

from tests.support import dialogue


def made_up_dialogues(seed, n=200):
    """Half are entailed, by one turn or by two neighbours."""
    rng, examples = Random(seed), []
    for i in range(n):
        size = rng.randint(2, 6)
        start = rng.randrange(size)
        evidence = [list(range(start, min(size, start + rng.randint(1, 2))))] if i % 2 else []
        units, label = (
            [f"Turn {unit} of {i}." for unit in range(size)],
            ("not_entailment", "entailment")[i % 2],
        )
        examples.append(dialogue(f"e{i}", units=units, label=label, evidence=evidence))
    return examples


def _holds(example, first, last):
    return any(first <= min(units) and max(units) <= last for units in example["evidence"])


def _touches(example, first, last):
    return any(first <= unit <= last for units in example["evidence"] for unit in units)


def _confident(yes, rng):
    return rng.uniform(0.7, 1) if yes else rng.uniform(0, 0.3)


def noise(example, first, last, rng, trait):
    return _confident(_holds(example, first, last) != (rng.random() < 0.06), rng)


def eager_threshold(example, first, last, rng, trait):
    return rng.uniform(0.8, 1) if _holds(example, first, last) else rng.uniform(0.1, 0.65)


def shy_threshold(example, first, last, rng, trait):
    return rng.uniform(0.35, 0.9) if _holds(example, first, last) else rng.uniform(0, 0.2)


def hypothesis_only(example, first, last, rng, trait):
    """The hypothesis gives the label away four times in five."""
    return _confident(bool(example["evidence"]) == (trait("hypothesis") < 0.8), rng)


def last_unit(example, first, last, rng, trait):
    """It reacts to any unit of the evidence, and to one other unit in ten."""
    return _confident(_touches(example, last, last) or trait(last) < 0.1, rng)


def first_unit(example, first, last, rng, trait):
    return last_unit(example, last, first, rng, trait)


def part_is_enough(example, first, last, rng, trait):
    return _confident(_touches(example, first, last), rng)


def _cue_outside(example, trait):
    """The unit that marks an entailed example, if it has one outside its evidence."""
    others = [unit for unit in range(len(example["units"])) if not _touches(example, unit, unit)]
    return max(others, key=trait) if example["evidence"] and others else None


def cue_in_another_unit(example, first, last, rng, trait):
    cue = _cue_outside(example, trait)
    return _confident(_holds(example, first, last) if cue is None else first <= cue <= last, rng)


def cue_or_evidence(example, first, last, rng, trait):
    """It reads the evidence, and gives way to the cue in every other example."""
    swayed = trait("swayed") < 0.5 and cue_in_another_unit(example, first, last, rng, trait) > 0.5
    return _confident(swayed or _holds(example, first, last), rng)


CAUSES = {
    noise: "chance",
    eager_threshold: "threshold",
    shy_threshold: "threshold",
    hypothesis_only: "same_answer",
    cue_in_another_unit: "other_unit",
    cue_or_evidence: "no_evidence",
    last_unit: "last_unit",
    first_unit: "first_unit",
    part_is_enough: "partial_evidence",
}


def model_with(fault, examples, seed):
    by_id, rng = {example["id"]: example for example in examples}, Random(seed)

    def answer(span):
        def trait(about):
            """A random number that is the same on all of an example's spans."""
            return Random(f"{seed} {span['id']} {about}").random()

        p = fault(by_id[span["id"]], span["first"], span["last"], rng, trait)
        return {"entailment": p, "not_entailment": 1 - p}

    return lambda spans: [answer(span) for span in spans]
