"""An example's earlier texts, which a pulled file keeps with their annotations. Pure, no I/O."""

from coherence.annotation.annotations import DERIVED
from coherence.annotation.outcomes import BEFORE, MERGED_AS, OUTCOME
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import Collected, ids_of, origin
from coherence.data.formats.label_studio.results import judgement_digest
from coherence.errors import CoherenceError
from coherence.schemas.examples import Example
from coherence.tasks import parse_example

SUPERSEDED = "superseded"


def text_keys(example: Example) -> set[str]:
    return type(example).model_fields.keys() - Example.model_fields.keys()


def supersede(record: Fields, example: Example) -> Fields:
    """The record with its text and all answers to it moved under `superseded`."""
    answers = {example.label_name, "evidence", "annotations", OUTCOME, BEFORE, MERGED_AS, *DERIVED}
    moved = text_keys(example) | answers
    old = {key: value for key, value in record.items() if key in moved}
    kept = {key: value for key, value in record.items() if key not in moved}
    return kept | {SUPERSEDED: [*_versions(record), old]}


def with_earlier_annotations(record: Fields, found: Collected) -> Fields:
    """Each of the project's annotations stands once in the record, beside the text that it was made on."""
    if len(set(found.texts.get(record["id"], ()))) < 2:
        return record
    annotations = record.get("annotations") or []
    # Where an edit was undone, the old text's annotations count again.
    counted = {(ids_of(entry), judgement_digest(entry)) for entry in annotations if origin(entry)}
    versions = [dict(version) for version in _versions(record)]
    known = {ids_of(entry) for entry in annotations}
    known |= {ids_of(entry["earlier"]) for entry in annotations if isinstance(entry.get("earlier"), dict)}
    for version in (version for version in versions if version.get("annotations")):
        version["annotations"] = [
            entry
            for entry in version["annotations"]
            if (ids_of(entry), judgement_digest(entry)) not in counted
        ]
        known |= {ids_of(entry) for entry in version["annotations"]}
    for old in found.replaced.get(record["id"], ()):
        made = (entry for entry in old.get("annotations") or () if ids_of(entry)[0] in found.tasks)
        if missing := [entry for entry in made if ids_of(entry) not in known]:
            keys = text_keys(parse_example(old))
            text = {key: value for key, value in old.items() if key in keys}
            if (
                same := next((version for version in versions if text.items() <= version.items()), None)
            ) is None:
                versions.append(same := text)
            same["annotations"] = [*(same.get("annotations") or ()), *missing]
    return record | {SUPERSEDED: versions} if versions else record


def _versions(record: Fields) -> list[Fields]:
    versions = record.get(SUPERSEDED, [])
    if not isinstance(versions, list) or not all(isinstance(version, dict) for version in versions):
        raise CoherenceError(
            f"example {record['id']!r} has a key {SUPERSEDED} of its own, where its earlier text would go; "
            "rename that key"
        )
    return versions
