"""How a run's data was read, as `run.json` stores it."""

from pydantic import Field

from coherence.schemas.fields import Stored


class Reading(Stored):
    format: str = Field(description="The name of the file's format.")

    def lines(self) -> list[str]:
        """For people: on stderr, and in the report."""
        return [f"Read as {self.format}"]
