import coherence


def read(data, **options):
    return coherence.read(data, **options).examples


def test_trip():
    texts = [["Al ate the egg.", "Al fried it."], ["Al cracked the egg.", "Al fried it."]]
    record = {"example_id": "t", "stories": [{"sentences": sentences} for sentences in texts]}
    (example,) = read([record | {"pair_plausible_story": 1, "pair_confl_pairs": [[0, 1]]}])
    assert (example.stories, example.label, example.evidence) == (texts, 1, [[0, 1]])


def test_trip_as_released(shared):
    examples = coherence.read(shared / "data/trip/dev_curated_trip.json").examples
    assert sum(example.annotated for example in examples) == 161
