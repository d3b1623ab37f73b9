"""From rows that were read to a `DatasetDict`: flags, splits, the builder and exports."""
