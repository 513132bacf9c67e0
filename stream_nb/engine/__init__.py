"""One step: records and the time go in; predictions, dead letters and a change come out."""
