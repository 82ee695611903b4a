"""Where a table's new columns go, and how they are written."""

from coherence.options.base import Options, option


class MixingOptions(Options):
    topic = "Options"

    allow_mixed: bool = option(False, "Take runs whose signatures differ, and mark their figures.")


class TableOptions(MixingOptions):
    topic = "The table"
