"""`probe.py` imports this name from here."""

from coherence.models.huggingface.devices import explaining_out_of_memory as explaining_out_of_memory
