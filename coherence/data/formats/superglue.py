"""The tasks of SuperGLUE and Russian SuperGLUE that are not plain premise and hypothesis."""

from coherence.data.formats.base import Format

FORMATS: list[Format] = []
