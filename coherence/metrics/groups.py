"""Sort examples into groups by their label or by any other field."""

import json
from collections import defaultdict
from collections.abc import Sequence

from coherence.errors import CoherenceError, some
from coherence.schemas.examples import Example

MAX_GROUPS = 1000
MISSING = "(missing)"


def group_by(examples: Sequence[Example], field: str) -> dict[str, list[int]]:
    """The indices of the examples that have each value of the field, with the values in order."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        is_declared = field in type(example).model_fields
        value = getattr(example, field) if is_declared else (example.model_extra or {}).get(field)
        if field == "label":
            value = example.label_group
        if not isinstance(value, str | None):
            value = json.dumps(value, ensure_ascii=False, sort_keys=True, default=dict)
        groups[value or MISSING].append(index)
    if list(groups) == [MISSING]:
        fields = sorted({"label", *(key for example in examples for key in example.model_extra or ())})
        raise CoherenceError(f"--by {field}: no example has that field; the data has {some(fields, 20)}")
    if len(groups) > MAX_GROUPS:
        raise CoherenceError(f"--by {field} makes {len(groups):,} groups, and the limit is {MAX_GROUPS:,}")
    return dict(sorted(groups.items(), key=lambda item: (len(item[0]) * item[0].isdecimal(), item[0])))
