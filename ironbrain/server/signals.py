"""How other apps take part in the operator's commands."""

from django.dispatch import Signal

# Hourly. `cutoff` is the time before which finished records are to be deleted, or None if all are kept.
forget_before = Signal()
# Once a backup is loaded: whatever was unfinished in it may have happened since.
restored = Signal()
# For secrets that are not in a `sealed_…` column. `reseal` takes one, and gives "" if it is lost.
keys_rotated = Signal()
# At each scrape. A receiver returns a list of Prometheus metric families.
metrics_wanted = Signal()
