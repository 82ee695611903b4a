"""SuperGLUE (Wang et al. 2019) and Russian SuperGLUE (Shavrina et al. 2020), which share their layouts.

CB, RTE and AX-b, with RCB, TERRa and LiDiRus, are plain premise and hypothesis.
"""

from coherence.data.formats import plain
from coherence.data.formats.superglue import boolq, copa, multirc, record, wic, wsc

FORMATS = [wic.FORMAT, plain.FORMAT, *(module.FORMAT for module in (copa, wsc, record, boolq, multirc))]
"""WiC has the keys of a plain file and more. A plain file stays plain if it also has a passage."""
