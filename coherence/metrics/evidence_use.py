"""How a system uses its evidence, as counts of examples: what one asks of a retrieval system."""

from typing import NamedTuple

import numpy as np

from coherence.metrics.gap import Gap
from coherence.schemas.arrays import Bools


class Count(NamedTuple):
    """Both are by example."""

    among: Bools
    """Those that were asked the question."""
    members: Bools


def evidence_use(gap: Gap) -> dict[str, Count]:
    """Only the counts that some example was asked for."""
    table, logs = gap.table, [example.retrieval for example in gap.table.examples]
    has_evidence = gap.has(table.holds)
    missed = np.array([example.is_retrieval_miss for example in table.examples])
    logged = np.array([log is not None for log in logs]) & (has_evidence | missed)

    # Of a retrieval miss, the gold passages that did arrive are a part of its evidence.
    pairs = zip(table.examples, logs, strict=True)
    touches = (
        table.overlap([log.found if log and e.is_retrieval_miss else e.evidence_units for e, log in pairs])
        > 0
    )
    lacking = ~table.holds & (has_evidence | missed)[table.example]
    alone = table.holds & ~table.full & (table.in_evidence == table.lengths)

    def on_some(rows: Bools) -> Count:
        return Count(gap.has(rows), gap.has(rows & gap.gives_label))

    counts = {
        "retrieved": Count(logged, has_evidence),
        "right_with_evidence": Count(has_evidence, gap.accurate),
        "right_with_part": on_some(lacking & touches),
        "right_with_none": on_some(lacking & ~touches),
        "distracted": Count(gap.has(alone), gap.has(alone & gap.right) & ~gap.accurate),
        "abstains_when_removed": Count(has_evidence & gap.has(lacking), ~gap.has(lacking & ~gap.right)),
        "abstains_when_missed": Count(missed, gap.accurate),
        "right_when_missed": Count(missed, gap.gives_label[table.full]),
        "abstains_when_unanswerable": Count(gap.has_default_label & ~missed, gap.accurate),
    }
    return {name: Count(among, members & among) for name, (among, members) in counts.items() if among.any()}
