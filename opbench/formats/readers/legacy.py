"""The first release recorded some facts only in its wording. This turns them into fields."""

from ...report.comparison import Comparison
from ...report.model import Report


def fill_in(stored: Report | Comparison) -> None:
    remarks = stored.notes if isinstance(stored, Report) else stored.obstacles
    if (shards := stored.shards) and "is_merged" not in shards.model_fields_set:
        lacks_some = any(text.startswith("missing shards") for text in remarks)
        shards.is_merged = len(shards.numbers) > 1 or lacks_some
    if isinstance(stored, Comparison):
        if "complete" not in stored.model_fields_set:
            stored.complete = "the gate did not finish" not in remarks
        return
    for result in stored.results:
        if result.variant == "import" and "is_import_failure" not in result.model_fields_set:
            result.is_import_failure = (result.reason or "").startswith("cannot import")
